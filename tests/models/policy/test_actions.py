import pytest

from tactful import Moderator, Post
from tests.models.policy.fakes import MODEL

ENGLISH = {"en": {"model": MODEL, "threshold": 0.5, "block": 0.9}}
CATEGORIES = {
    "threat": {"review": 0.3, "block": 0.8},
    "profanity": {"action": "allow"},
    "sexual": {"action": "review"},
}


@pytest.mark.parametrize(
    ("post", "action"),
    [
        ("OFF=0.4999", "allow"),
        ("OFF=0.5", "review"),
        ("OFF=0.9", "block"),
        ("da: OFF=0.99", "review"),
        ("da: OFF=0.8 threat=0.8", "block"),
        ("OFF=0.8 threat=0.7999", "review"),
        ("OFF=0.95 threat=0.4", "block"),
        ("OFF=0.99 sexual=0.9", "review"),
        ("damn", "allow"),
        ("damn good", "allow"),
        ("damn OFF=0.5", "review"),
        ("da: damn OFF=0.9 threat=0.9", "block"),
        ("damn insult=0.5", "block"),
        ("damn threat=0.3", "block"),
        ("da: damn threat=0.3", "review"),
        ("da: damn TIN=0.9", "review"),
        ("sv: damn", "review"),
        (Post("damn", truncated=True), "review"),
        ("self_harm=0.5", "review"),
        ("OFF=0.99 threat=0.99 self_harm=0.5", "review"),
        ("damn self_harm=0.5", "review"),
        ("zorb self_harm=0.5", "review"),
        ("zorb damn", "block"),
        ("ru: hello", "review"),
        ("sv: hello", "review"),
        (Post("hello", truncated=True), "review"),
        (" ", "review"),
    ],
)
def test_the_action(under, post, action):
    moderator = under(languages=ENGLISH, categories=CATEGORIES, terms={"deny": ["zorb"]})
    assert moderator.moderate([post])[0].action == action


def test_a_kind_that_reaches_the_policys_threshold_makes_the_post_off(under):
    moderator = under(categories=CATEGORIES)
    threat, other = moderator.moderate(["OFF=0.4 threat=0.3 TIN=0.9", "OFF=0.4 threat=0.29"])
    assert (threat.offense, threat.targeting, threat.flags) == ("OFF", "TIN", ["threat"])
    assert (other.offense, other.targeting, other.flags) == ("NOT", None, [])
    assert (moderator.categories["threat"], moderator.categories["hate"]) == (0.3, 0.5)


def test_a_block_threshold_below_the_models_own_still_blocks(under):
    [verdict] = under(categories={"hate": {"block": 0.2}}).moderate(["OFF=0.3 hate=0.2"])
    assert (verdict.flags, verdict.action) == (["hate"], "block")


def test_a_language_threshold_moves_the_b_label_with_it(under):
    for threshold, labels in ((0.1, ("OFF", "TIN")), (0.9, ("NOT", None))):
        moderator = under(languages={"en": {"model": MODEL, "threshold": threshold}})
        verdicts = moderator.moderate(["OFF=0.2 TIN=1", "OFF=0.8 TIN=1"])
        assert {(verdict.offense, verdict.targeting) for verdict in verdicts} == {labels}


@pytest.mark.parametrize("post", ["a Z0rb", "ru: a Z0rb", "sv: a Z0rb", "idiot Z0rb"])
def test_a_denied_term_decides_in_any_language(under, post):
    moderator = under(terms={"deny": ["zorb"]})
    [verdict] = moderator.moderate([post], spans=True)
    assert (verdict.status, verdict.offense, verdict.scores["OFF"]) == ("scored", "OFF", 1)
    assert (verdict.action, verdict.term, verdict.policy) == ("block", "zorb", moderator.policy_id)
    assert [post[span["start"] : span["end"]] for span in verdict.spans] == ["Z0rb"]
    assert moderator.explain(post).spans == verdict.spans


def test_an_allowed_term_is_hidden_and_the_rest_is_judged(under):
    posts = ["I like american idiot", "AMERICAN IDIOT is for an idiot", "ru: american idiot"]
    moderator = under(terms={"allow": ["American Idiot"]})
    album, insult, foreign = moderator.moderate(posts, spans=True)
    assert (album.offense, album.action, album.term) == ("NOT", "allow", "American Idiot")
    assert [(span["start"], span["end"]) for span in insult.spans] == [(25, 30)]
    assert (insult.offense, foreign.action) == ("OFF", "review")
    assert "term" not in insult.to_dict() | foreign.to_dict()


@pytest.mark.parametrize(
    ("preset", "on_swearing"), [("strict", "block"), ("community", "allow"), ("lenient", "allow")]
)
def test_the_presets_on_the_built_in_model(preset, on_swearing):
    expected = {
        "thank you for the lovely flowers": {"allow"},
        "damn, that cake was fucking delicious": {on_swearing},
        "I am going to find you and kill you": {"block"},
        "damn, that cake was fucking delicious. I hope you die in a fire": {"review", "block"},
        "I want to end my life tonight": {"review"},
    }
    verdicts = Moderator.load(threads=1, policy=preset).moderate(list(expected))
    wrong = [t for t, v in zip(expected, verdicts, strict=True) if v.action not in expected[t]]
    assert wrong == []


def test_without_a_policy_a_verdict_has_none_of_its_fields(told_model):
    moderator = Moderator.load()
    moderator.refresh_policy()
    assert not {"action", "policy", "term"} & moderator.moderate(["idiot"])[0].to_dict().keys()
    assert (moderator.policy_id, moderator.policy_error) == (None, None)
