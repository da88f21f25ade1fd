import shutil
from dataclasses import replace

import numpy as np
import pytest

from tactful.errors import BundleError
from tactful.labels import OFFENSEVAL
from tactful.models.bundles.folder import WEIGHTS, Bundle
from tactful.models.bundles.members import members_of
from tactful.models.scoring.ensemble import combine
from tactful.models.training.recipes.registry import RECIPES
from tests.models.training.tiny import QUICK, accuracy, labelled, moderate, run_train, train

ENGLISH, DANISH = labelled("en", 40, seed=9), labelled("da", 40, seed=9)


def vote(*members, cuts=0.5):
    """Each member is its OFF score, or its IND, GRP and OTH scores."""
    answers = np.full((len(members), 1, len(OFFENSEVAL.labels)), np.nan)
    columns = [OFFENSEVAL.column(label) for label in ("OFF", "TIN", "IND", "GRP", "OTH")]
    for answer, member in zip(answers, members, strict=True):
        answer[0, columns[2:] if isinstance(member, list) else columns[0]] = member
    cuts = np.ones(answers.shape) * np.reshape(cuts, (-1, 1, 1))
    return combine(OFFENSEVAL, answers, cuts, "majority")[0, columns]


def test_a_majority_outvotes_a_confident_member_and_the_mean_breaks_a_tie():
    assert vote(0.51, 0.51, 0.0)[0] > 0.5 > vote(0.49, 0.49, 1.0)[0]
    assert vote(0.9, 0.4)[0] > 0.5 > vote(0.6, 0.1)[0]
    assert vote(0.35, 0.35, 0.35, cuts=[0.3, 0.3, 0.5])[0] > 0.5
    targets = vote([0.3, 0.4, 0.3], [0.3, 0.4, 0.3], [1, 0, 0])[2:]
    assert (targets.argmax(), targets.sum()) == (1, pytest.approx(1))


def test_a_lone_answer_stands_and_none_stays_none():
    assert vote(0.123, np.nan)[0] == 0.123
    assert np.isnan(vote(0.1, 0.2)[1:]).all()


def test_the_mean_is_over_the_members_that_know_the_language_and_task(
    bilstm, tiny_default, tmp_path
):
    members = [bilstm("a", "da"), tiny_default]
    model = train("ensemble", member=members, vote="mean", out=tmp_path / "both")
    first, second, both = (
        [v.scores["OFF"] for v in moderate(m, DANISH)] for m in (*members, model)
    )
    assert both == pytest.approx(np.mean([first, second], axis=0), abs=2e-4)
    alone, joined = ([v.scores for v in moderate(m, ENGLISH)] for m in (tiny_default, model))
    assert alone == joined


def test_it_is_self_contained_and_checksummed(bilstm, data, tmp_path):
    copies = [shutil.copytree(bilstm(task), tmp_path / task) for task in "abc"]
    (copies[0] / "stray.pkl").touch()
    model = train("ensemble", member=copies, data=data, out=tmp_path / "all")
    for copy in copies:
        shutil.rmtree(copy)
    assert min(accuracy(model, ENGLISH, task) for task in "abc") > 0.9
    assert set(Bundle.open(model).manifest.scores) == {"da-A", "en-A", "en-B", "en-C"}
    assert not list(model.rglob("*.pkl"))
    next(model.rglob(WEIGHTS)).write_bytes(b"damaged")
    with pytest.raises(BundleError, match="checksum"):
        moderate(model, ENGLISH)


def test_a_preset_trains_the_members_that_are_missing(bilstm, data, base, monkeypatch, tmp_path):
    shutil.copytree(bilstm("a", "da"), tmp_path / "bert-large")
    recipe = RECIPES["bert-base"]
    presets = {**recipe.presets, **QUICK, "base": str(base("bert"))}
    monkeypatch.setitem(RECIPES, "bert-base", replace(recipe, presets=presets))
    model = train("ensemble", preset="bert", data=data, models=tmp_path, out=tmp_path / "family")
    expected = [Bundle.open(tmp_path / name).id for name in ("bert-base", "bert-large")]
    assert [member.bundle.id for member in members_of(Bundle.open(model))] == expected
    assert accuracy(model, ENGLISH + DANISH) > 0.95


@pytest.mark.parametrize(
    ("flags", "message"), [({"member": "default"}, "twice"), ({"preset": "all"}, "--data")]
)
def test_too_few_members_is_wrong_use(flags, message, tmp_path, capsys):
    assert run_train("ensemble", out=tmp_path / "model", **flags) == 2
    assert message in capsys.readouterr().err
