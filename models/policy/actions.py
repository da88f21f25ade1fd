"""The action that a policy takes on a verdict."""

from collections.abc import Iterator, Mapping
from typing import Final

from tactful.labels import SELF_HARM, Action
from tactful.models.policy.file import CategoryRule
from tactful.posts import Verdict

_MILDEST_FIRST: Final[tuple[Action, ...]] = ("allow", "review", "block")
# A community may allow these, but aimed at someone they are abuse, even with no other flag.
_ABUSE_IF_TARGETED: Final = frozenset({"profanity", "sexual"})


def action_for(
    verdict: Verdict,
    block: float | None,
    categories: Mapping[str, CategoryRule],
    *,
    denied: bool,
    may_allow: bool,
) -> Action:
    """The strictest that any rule asks for. `block` is the language's threshold.

    `may_allow` is false for an OFF post in which there may be more than its flags show.
    """
    if verdict.offense is None:
        return "review"
    if verdict.offense == "NOT" and not verdict.flags:
        return "allow"
    asked: list[Action] = [
        *_asked_for(verdict, block, categories),
        "allow" if may_allow else "review",
    ]
    action: Action = "block" if denied else max(asked, key=_MILDEST_FIRST.index)
    needs_care = any(name in SELF_HARM.labels for name in verdict.flags or ())
    return "review" if needs_care and action == "block" else action


def _asked_for(
    verdict: Verdict, block: float | None, categories: Mapping[str, CategoryRule]
) -> Iterator[Action]:
    """Each flag's action, and the language's unless an `action` answers for all that is OFF."""
    answered, unanswered = set(), set()
    for name in verdict.flags or ():
        rule = categories.get(name)
        if rule and rule.action:
            answered.add(name)
            yield rule.action
        else:
            unanswered.add(name)
            yield _by_score((verdict.categories or {})[name], rule.block if rule else None)
    answered -= set(SELF_HARM.labels)
    if verdict.targeting == "TIN":
        answered -= _ABUSE_IF_TARGETED
    if verdict.offense == "OFF" and (unanswered or not answered):
        yield _by_score(verdict.scores["OFF"] or 0, block)


def _by_score(score: float, block: float | None) -> Action:
    return "block" if block is not None and score >= block else "review"
