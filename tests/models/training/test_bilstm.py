import random
from collections import Counter

import pytest
import torch

from tactful.models.backends.batching import pad
from tactful.models.bundles.folder import Bundle
from tactful.models.datasets.readers import Example
from tactful.models.networks.bilstm import AttentionBiLstm
from tactful.models.training.recipes.papers.running import balance_languages
from tactful.models.training.recipes.papers.settings import BiLstmSettings
from tests.models.training.tiny import accuracy, labelled, moderate, run_train, train, write_rows

ENGLISH, DANISH = labelled("en", 60, seed=9), labelled("da", 60, seed=9)


def test_padded_rows_get_the_papers_equations_on_an_unpadded_bidirectional_lstm():
    torch.manual_seed(0)
    network = AttentionBiLstm(20, 8, 0.3).eval()
    torch.nn.init.normal_(network.embeddings.weight)
    reference = torch.nn.LSTM(8, 8, bidirectional=True)
    backwards = {f"{name}_reverse": w for name, w in network.backwards.state_dict().items()}
    reference.load_state_dict(network.forwards.state_dict() | backwards)
    rows = [[3], [5, 1, 7], [2, 9, 4, 4, 8, 6, 1]]
    logits = network(*map(torch.from_numpy, pad(rows, step=16)))
    for row, actual in zip(rows, logits, strict=True):
        states = reference(network.embeddings(torch.tensor(row)))[0]
        alpha = (states.tanh() @ network.attention.weight[0]).softmax(0)
        torch.testing.assert_close(actual, network.head((alpha @ states).tanh()))


def test_one_folder_serves_every_languages_network(bilstm):
    assert accuracy(bilstm(), ENGLISH + DANISH) > 0.95
    together, alone = moderate(bilstm(), DANISH), moderate(bilstm("a", "da"), DANISH)
    assert [v.scores for v in together] == [v.scores for v in alone]
    assert {v.model for v in together} == {Bundle.open(bilstm()).id}


def test_a_task_a_model_gives_no_lower_levels(bilstm):
    verdicts = moderate(bilstm(), ENGLISH, all_levels=True)
    assert {(v.targeting, v.target, v.scores["TIN"]) for v in verdicts} == {(None, None, None)}


def test_a_post_that_normalises_to_nothing_is_still_scored(bilstm):
    assert 0 <= moderate(bilstm(), ["12345 ..."])[0].scores["OFF"] <= 1


def test_one_folder_serves_all_three_tasks(bilstm):
    assert min(accuracy(bilstm("abc", "en"), ENGLISH, task) for task in "abc") > 0.9


@pytest.mark.parametrize("task", "bc")
def test_the_levels_above_a_lone_task_come_from_the_default_model(bilstm, moderator, task):
    assert accuracy(bilstm(task), ENGLISH, task) > 0.9
    texts = ["you are a stupid fucking idiot", "thank you for the lovely flowers"]
    (rude, kind), expected = moderate(bilstm(task), texts), moderator.moderate(texts)
    assert [v.scores["OFF"] for v in (rude, kind)] == [v.scores["OFF"] for v in expected]
    assert (rude.offense, rude.targeting, kind.targeting) == ("OFF", "TIN", None)
    assert rude.target == {"b": None, "c": "IND"}[task]
    assert rude.model != Bundle.open(bilstm(task)).id


def test_a_long_posts_target_comes_from_its_offensive_part(bilstm):
    filler = "they the weather is lovely today " * 12
    text = f"{filler} {'you that was a purple match last night ' * 7} {filler}"
    [verdict] = moderate(bilstm("abc", "en"), [text])
    assert (verdict.offense, verdict.target) == ("OFF", "IND")


def test_one_unified_network_learns_every_language(data, tmp_path):
    model = train("uml-bilstm", data=data, out=tmp_path / "uml", width=16, learning_rate=0.03)
    assert Bundle.open(model).manifest.network.kind == "attn-bilstm"
    assert accuracy(model, ENGLISH + DANISH) > 0.95


@pytest.mark.parametrize(
    ("balance", "shares"), [(0, (900, 100)), (0.5, (750, 250)), (1, (500, 500))]
)
def test_language_balance_draws_small_languages_more_often(balance, shares):
    rows = [Example(str(at), "tr" if at < 900 else "da", "NOT", None, None) for at in range(1000)]
    drawn = Counter(row.lang for row in balance_languages(balance, rows, random.Random(0)))
    assert (drawn["tr"], drawn["da"]) == shares


def test_arabic_is_narrower_unless_a_width_is_given():
    paper = {"recipe": "attn-bilstm", "data": "d", "out": "o"}
    assert BiLstmSettings(**paper).for_languages(["ar"]).width == 128
    assert BiLstmSettings(**paper).for_languages(["ar", "tr"]).width == 256
    assert BiLstmSettings(**paper, width=256).for_languages(["ar"]).width == 256


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([{**row, "lang": None} for row in ENGLISH], {}, "use --language"),
        (DANISH, {"task": "b"}, "two task B labels"),
        (ENGLISH[::2], {}, "two task A labels"),
        ([{**row, "lang": "nl"} for row in ENGLISH], {"task": "b"}, "needs a model for task A"),
        (ENGLISH, {"folds": 100}, "too few rows"),
    ],
)
def test_a_run_that_cannot_give_a_model_is_refused(rows, flags, message, tmp_path, capsys):
    data = write_rows(tmp_path / "posts.jsonl", rows)
    assert run_train("attn-bilstm", data=data, out=tmp_path / "model", **flags) == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [data]
