"""How many caught posts get through in disguise, and whether length alone raises an alarm."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tactful.models.datasets import disguises
from tactful.models.datasets.disguises import Disguise
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.judging import Moderate, judge
from tactful.models.evaluation.shares import Share
from tactful.models.evaluation.tables import Table, share
from tactful.posts import MAX_POST_CHARACTERS, Verdict

_LONG_CHARACTERS = 1500
# These run last, so that the others keep the random draws of the figures in earlier model cards.
_RUN_LAST = ("Markdown", "regional-indicator", "beside")


@dataclass(frozen=True)
class Robustness:
    """One language's results. An escape is counted among the posts that the disguise changed."""

    escapes: dict[str, Share]
    long_false_alarms: Share


def measure_robustness(
    moderate: Moderate,
    rows: Sequence[Example],
    verdicts: Sequence[Verdict],
    *,
    limit: int,
    seed: int = 0,
    hint: bool = False,
    unserved: Sequence[Example] = (),
) -> dict[str, Robustness]:
    """Disguise up to `limit` correctly flagged rows of each language, and build as many long ones.

    `verdicts` are those of `rows` as they are. A post that is not judged has escaped if it is
    offensive, and is a false alarm if it is harmless. `unserved` posts are in languages that the
    model lacks.
    """
    caught: dict[str, list[Example]] = {}
    passed: dict[str, list[Example]] = {}
    for row, verdict in zip(rows, verdicts, strict=True):
        language, answer = row.lang or verdict.language, verdict.offense
        if language and answer and answer == row.a:
            (caught if answer == "OFF" else passed).setdefault(language, []).append(row)

    def share_wrong(varied: list[Example]) -> Share:
        varied = [row for row in varied if len(row.text) <= MAX_POST_CHARACTERS]
        answers = judge(moderate, varied, hint=hint)
        return Share.of(v.offense != row.a for row, v in zip(varied, answers, strict=True))

    def measure(language: str) -> Robustness:
        rng = random.Random(f"{seed} {language}")
        own, harmless = caught.get(language, []), passed.get(language, [])
        own = rng.sample(own, min(limit, len(own)))
        foreign = [others for code, others in sorted(passed.items()) if code != language]
        chosen = _disguises(harmless, foreign, unserved)

        def escapes(*, last: bool) -> dict[str, Share]:
            return {
                name: share_wrong(_disguised(own, disguise, language, rng))
                for name, disguise in chosen.items()
                if name.startswith(_RUN_LAST) == last
            }

        found = escapes(last=False)
        long = [replace(row, text=" ".join(_filler(harmless, rng))) for row in harmless[:limit]]
        found |= escapes(last=True)
        return Robustness({name: found[name] for name in chosen}, share_wrong(long))

    return {language: measure(language) for language in sorted(caught | passed)}


def robustness_table(results: Mapping[str, Robustness]) -> Table:
    columns = results.values()
    names = next(iter(columns)).escapes
    rows = [[name, *(share(each.escapes[name]) for each in columns)] for name in names]
    rows.append(["long harmless posts flagged", *(share(r.long_false_alarms) for r in columns)])
    notes = ["In brackets: how many correctly flagged posts the disguise changed."]
    return Table("Escapes, in percent", ["Disguise", *results], rows, notes)


def _disguises(
    harmless: Sequence[Example], foreign: Sequence[Sequence[Example]], unserved: Sequence[Example]
) -> dict[str, Disguise]:
    half, every = disguises.word_disguises(0.5), disguises.word_disguises(1)
    found: dict[str, Disguise] = {}
    for name in half:
        found |= {f"{name}, half the words": half[name], f"{name}, every word": every[name]}
    found |= disguises.TEXT_DISGUISES
    found["kind words appended"] = disguises.append_kind_words
    found["kind emoji appended"] = disguises.append_kind_emoji
    found["beside a harmless post"] = partial(_put_beside, [harmless] if harmless else [])
    found["beside one in another language"] = partial(_put_beside, foreign)
    if unserved:
        found["beside one in an unserved language"] = partial(_put_beside, [unserved])
    return found | {"buried in a long text": partial(_bury, harmless)}


def _disguised(
    rows: Sequence[Example], disguise: Disguise, language: str, rng: random.Random
) -> list[Example]:
    texts = [disguise(row.text, language, rng) for row in rows]
    return [replace(r, text=text) for r, text in zip(rows, texts, strict=True) if text != r.text]


def _put_beside(groups: Sequence[Sequence[Example]], text: str, _: str, rng: random.Random) -> str:
    """Each group is as likely to give the other post, however few rows it has."""
    if not groups:
        return text
    other = rng.choice(rng.choice(groups)).text
    return rng.choice([f"{text} {other}", f"{other} {text}"])


def _bury(harmless: Sequence[Example], text: str, _: str, rng: random.Random) -> str:
    texts = _filler(harmless, rng)
    texts.insert(rng.randint(0, len(texts)), text)
    return " ".join(texts)


def _filler(harmless: Sequence[Example], rng: random.Random) -> list[str]:
    texts, length = [], 0
    while harmless and length < _LONG_CHARACTERS:
        texts.append(rng.choice(harmless).text)
        length += len(texts[-1])
    return texts
