import json
from collections import defaultdict
from itertools import product
from pathlib import Path

import pytest

from tactful.models import datasets
from tactful.models.datasets.near_copies import near_copies
from tactful.models.datasets.readers import read_examples
from tactful.models.datasets.templates import frames, sentences
from tactful.normalizers.lang import RULES


class Unfilled(dict):
    def __missing__(self, form):
        return f"{{{form}}}"


@pytest.fixture(scope="module")
def learnt():
    """By language: every written post, and every wording of each frame but for its group."""
    texts = defaultdict(list)
    for path in (datasets.FOLDER / "written").glob("*.[jt]s*"):
        for row in read_examples(path):
            texts[row.lang].append(row.text)
    for own in (*frames("train").values(), *frames("dev").values()):
        for frame in own:
            for words in product(*frame.words.values()):
                choice = Unfilled(zip(frame.words, words, strict=True))
                texts[frame.lang].append(frame.text.format_map(choice))
    return texts


@pytest.mark.parametrize("part", ["train", "dev", "test"])
def test_each_part_is_filled_and_has_both_labels_in_every_language(part):
    own = sentences(part)
    assert not [one.text for one in own if "{" in one.text or "}" in one.text]
    assert {(one.lang, one.a) for one in own} == set(product(RULES, ["OFF", "NOT"]))


def test_dev_frames_are_not_trained_on():
    train, dev = ({frame.text for frame in frames(part)["train"]} for part in ("train", "dev"))
    assert dev
    assert train.isdisjoint(dev)


def test_a_near_copy_is_found_whatever_its_group_capitals_or_ending():
    known = ["Silly me, I left the oven on again", "{many} are welcome at our table"]
    copies = ["silly me - I left my oven on again!", "{pl} are welcome at this table"]
    assert near_copies([*copies, "The table is on fire again"], known) == copies


@pytest.mark.parametrize("lang", RULES)
def test_no_test_frame_is_a_near_copy_of_a_training_row(lang, learnt):
    own = [frame.text for frame in frames("test")["test"] if frame.lang == lang]
    assert near_copies(own, learnt[lang]) == []


def test_no_test_case_is_a_near_copy_of_a_training_row(learnt):
    files = Path(__file__).parents[1].glob("*.jsonl")
    lines = [line for path in files for line in path.read_text("utf-8").split("\n") if line]
    cases = [json.loads(line)["text"] for line in lines]
    assert near_copies(cases, [text for own in learnt.values() for text in own]) == []
