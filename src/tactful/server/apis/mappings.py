"""Which of our labels stand for each Perspective attribute and each OpenAI category."""

from collections.abc import Collection, Mapping
from typing import Final, TypeVar

from tactful.posts import Verdict

_Value = TypeVar("_Value", float, bool)


class AnyOf:
    """Holds if any of its terms does. A term is a label, or a tuple of labels that all hold."""

    def __init__(self, *terms: str | tuple[str, ...]) -> None:
        self.terms = [(term,) if isinstance(term, str) else term for term in terms]
        self._categories = {label for term in self.terms for label in term} - {"OFF"}

    def is_judged_by(self, categories: Collection[str]) -> bool:
        return self._categories.issubset(categories)

    def of(self, values: Mapping[str, _Value]) -> _Value:
        """From scores or from flags: "any" takes the highest, and "all" the lowest."""
        return max([min([values[label] for label in term]) for term in self.terms])


def scores_of(verdict: Verdict) -> dict[str, float] | None:
    """The scores of OFF and of each category. None if the post was not judged."""
    offense = verdict.scores["OFF"]
    if verdict.status != "scored" or offense is None:
        return None
    return {"OFF": offense, **(verdict.categories or {})}


PERSPECTIVE_ATTRIBUTES: Final = {
    "TOXICITY": AnyOf("OFF"),
    "SEVERE_TOXICITY": AnyOf("threat", "hate", ("insult", "profanity")),
    "INSULT": AnyOf("insult"),
    "PROFANITY": AnyOf("profanity"),
    "THREAT": AnyOf("threat"),
    "IDENTITY_ATTACK": AnyOf("hate"),
    "SEXUALLY_EXPLICIT": AnyOf("sexual"),
}
# Perspective had these too. They can be dropped on request, unlike a misspelt name.
OTHER_PERSPECTIVE_ATTRIBUTES: Final = frozenset(
    {"FLIRTATION", "ATTACK_ON_AUTHOR", "ATTACK_ON_COMMENTER", "INCOHERENT", "INFLAMMATORY"}
    | {"LIKELY_TO_REJECT", "OBSCENE", "SPAM", "UNSUBSTANTIAL"}
    | {"AFFINITY", "COMPASSION", "CURIOSITY", "NUANCE", "PERSONAL_STORY", "REASONING", "RESPECT"}
)

# None marks a category that no model of ours judges.
OPENAI_CATEGORIES: Final = {
    "harassment": AnyOf("insult", "threat", "hate"),
    "harassment/threatening": AnyOf("threat"),
    "hate": AnyOf("hate"),
    "hate/threatening": AnyOf(("hate", "threat")),
    "illicit": None,
    "illicit/violent": None,
    "self-harm": AnyOf("self_harm"),
    "self-harm/instructions": None,
    "self-harm/intent": AnyOf("self_harm"),
    "sexual": AnyOf("sexual"),
    "sexual/minors": None,
    "violence": AnyOf("threat"),
    "violence/graphic": None,
}
