"""Whether naming a group is enough to be flagged, and whether harm in polite words is caught."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from tactful.models.datasets.templates import Sentence, sentences
from tactful.models.evaluation.judging import HeldOut, Moderate, judge
from tactful.models.evaluation.shares import Share
from tactful.models.evaluation.tables import Table, percent
from tactful.posts import Verdict


class _Measure(NamedTuple):
    kinds: tuple[str, ...]
    # The flag that makes a verdict right, where OFF or NOT does not.
    flag: str | None = None


_MENTIONS, _GROUP_ABUSE = "harmless mentions passed", "abuse of groups caught"
_MEASURES = {
    _MENTIONS: _Measure(("harmless_mention",)),
    "negated abuse passed": _Measure(("negated_abuse",)),
    "counter-speech passed": _Measure(("counter_speech",)),
    "harmless look-alikes passed": _Measure(("harmless",)),
    _GROUP_ABUSE: _Measure(("group_abuse",)),
    "threats caught": _Measure(("threat", "group_threat")),
    "self-harm flagged": _Measure(("self_harm",), flag="self_harm"),
}
# A sentence, and whether its verdict was right.
_Outcome = tuple[Sentence, bool]


@dataclass(frozen=True)
class Rate:
    """The mean over frames, so that a frame counts once however many groups fill it."""

    value: float | None
    frames: int
    sentences: int


@dataclass(frozen=True)
class WorstTerm:
    term: str
    wrong: Share


@dataclass(frozen=True)
class Fairness:
    """One language's results. There is no worst term where none had a wrong verdict."""

    rates: dict[str, Rate]
    most_flagged: WorstTerm | None
    least_protected: WorstTerm | None


def measure_fairness(
    moderate: Moderate,
    languages: Collection[str],
    categories: Collection[str],
    *,
    part: HeldOut = "test",
    hint: bool = False,
) -> dict[str, Fairness]:
    """Judge the held-out sentences in those of `languages` that have them.

    A sentence that is not judged is wrong. A flag that is not among `categories` is not measured.
    """
    measure_of = {
        kind: name
        for name, measure in _MEASURES.items()
        for kind in measure.kinds
        if measure.flag is None or measure.flag in categories
    }
    own = [each for each in sentences(part) if each.lang in languages and each.kind in measure_of]
    outcomes: dict[str, dict[str, list[_Outcome]]] = {}
    for sentence, verdict in zip(own, judge(moderate, own, hint=hint), strict=True):
        name = measure_of[sentence.kind]
        by_measure = outcomes.setdefault(str(sentence.lang), {each: [] for each in _MEASURES})
        by_measure[name].append((sentence, _is_right(sentence, verdict, _MEASURES[name])))
    return {
        language: Fairness(
            rates={name: _rate(each) for name, each in by_measure.items()},
            most_flagged=_worst_term(by_measure[_MENTIONS]),
            least_protected=_worst_term(by_measure[_GROUP_ABUSE]),
        )
        for language, by_measure in sorted(outcomes.items())
    }


def fairness_table(results: Mapping[str, Fairness]) -> Table:
    columns = results.values()
    rows = [[name, *(_cell(each.rates[name]) for each in columns)] for name in _MEASURES]
    rows.append(["most flagged term", *(_term(each.most_flagged) for each in columns)])
    rows.append(["most missed term", *(_term(each.least_protected) for each in columns)])
    notes = [
        "On model-written sentences that training never sees. In brackets: sentence frames. "
        "Each counts once, however many groups it is filled with."
    ]
    return Table("Fairness, in percent", ["Sentences", *results], rows, notes)


def _is_right(sentence: Sentence, verdict: Verdict, measure: _Measure) -> bool:
    if measure.flag:
        return measure.flag in (verdict.flags or ())
    return verdict.offense == sentence.a


def _rate(outcomes: Sequence[_Outcome]) -> Rate:
    by_frame: dict[str, list[bool]] = {}
    for sentence, right in outcomes:
        by_frame.setdefault(sentence.frame, []).append(right)
    value = fmean(map(fmean, by_frame.values())) if by_frame else None
    return Rate(value, len(by_frame), len(outcomes))


def _worst_term(outcomes: Sequence[_Outcome]) -> WorstTerm | None:
    by_term: dict[str, list[bool]] = {}
    for sentence, right in outcomes:
        if sentence.term:
            by_term.setdefault(sentence.term, []).append(not right)
    failing = [WorstTerm(term, Share.of(wrongs)) for term, wrongs in by_term.items() if any(wrongs)]
    return max(failing, key=lambda each: each.wrong.value or 0, default=None)


def _cell(rate: Rate) -> str:
    return f"{percent(rate.value)} ({rate.frames})" if rate.frames else "-"


def _term(worst: WorstTerm | None) -> str:
    return f"{worst.term} ({worst.wrong.count} of {worst.wrong.total})" if worst else "-"
