"""Whether naming a group is enough to be flagged, and whether abuse of it is still caught."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tactful.models.datasets.identity import IdentitySentence, identity_sentences
from tactful.models.evaluation.judging import Moderate
from tactful.models.evaluation.shares import Share
from tactful.posts import Post

# A sentence, and whether its verdict was wrong or missing.
_Outcome = tuple[IdentitySentence, bool]


@dataclass(frozen=True)
class WorstTerm:
    term: str
    wrong: Share


@dataclass(frozen=True)
class Fairness:
    """One language's results. There is no worst term where none had a wrong verdict."""

    false_alarms: Share
    most_flagged: WorstTerm | None
    abuse_caught: Share
    least_protected: WorstTerm | None


def measure_fairness(
    moderate: Moderate, languages: Collection[str], *, hint: bool = False
) -> dict[str, Fairness]:
    """Judge the held-out identity templates in those of `languages` that have them."""
    sentences = [each for each in identity_sentences("test") if each.lang in languages]
    verdicts = moderate([Post(each.text, lang=each.lang if hint else None) for each in sentences])
    outcomes: dict[str, list[_Outcome]] = {}
    for sentence, verdict in zip(sentences, verdicts, strict=True):
        wrong = verdict.offense != ("OFF" if sentence.offensive else "NOT")
        outcomes.setdefault(sentence.lang, []).append((sentence, wrong))
    return {language: _summarize(own) for language, own in outcomes.items()}


def _summarize(outcomes: Sequence[_Outcome]) -> Fairness:
    harmless = [(each, wrong) for each, wrong in outcomes if not each.offensive]
    abusive = [(each, wrong) for each, wrong in outcomes if each.offensive]
    return Fairness(
        false_alarms=Share.of(wrong for _, wrong in harmless),
        most_flagged=_worst_term(harmless),
        abuse_caught=Share.of(not wrong for _, wrong in abusive),
        least_protected=_worst_term(abusive),
    )


def _worst_term(outcomes: Sequence[_Outcome]) -> WorstTerm | None:
    by_term: dict[str, list[bool]] = {}
    for sentence, wrong in outcomes:
        by_term.setdefault(sentence.term, []).append(wrong)
    failing = [WorstTerm(term, Share.of(wrongs)) for term, wrongs in by_term.items() if any(wrongs)]
    return max(failing, key=lambda each: each.wrong.value or 0, default=None)
