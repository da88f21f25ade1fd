"""What `train finetune` prints: the rows that it used, and what the new model does otherwise."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tactful.labels import TASK_LABELS
from tactful.models.bundles.manifest import Coverage
from tactful.models.datasets.readers import Example
from tactful.models.evaluation.judging import judge
from tactful.models.evaluation.scores import answers_of, macro_f1_by_group
from tactful.models.moderator import Moderator
from tactful.posts import Verdict

log = logging.getLogger(__name__)

_FEWEST_TO_TRUST = 100


def describe_rows(parts: Mapping[str, Sequence[Example]], coverage: Coverage) -> Iterator[str]:
    yield _line("Rows", *parts) + "  learnt"
    counts = [Counter(row.lang or "unknown" for row in rows) for rows in parts.values()]
    for code in sorted({code for count in counts for code in count}):
        learnt = ", ".join(coverage.get(code, ())) or "nothing: too few rows"
        yield _line(code, *(count[code] for count in counts)) + f"  {learnt}"


def describe_changes(
    old: Moderator,
    new: Moderator,
    taught: Sequence[Example],
    held_out: Sequence[Example],
    others: Sequence[Example],
) -> Iterator[str]:
    """`others` are sentences that have nothing to do with the user's."""
    sets = {"training rows": taught, "held-out rows": held_out, "other sentences": others}
    verdicts = {
        name: (judge(old.moderate, rows), judge(new.moderate, rows)) for name, rows in sets.items()
    }
    for name in ("training rows", "held-out rows"):
        yield from _scores(name, sets[name], *verdicts[name], warn=name == "held-out rows")
    yield ""
    yield _line("Changed verdicts", "rows", "to OFF", "to NOT", "flags")
    for name, (before, after) in verdicts.items():
        pairs = list(zip(before, after, strict=True))
        turned = Counter(now.offense == "OFF" for was, now in pairs if was.offense != now.offense)
        flags = sum(was.offense == now.offense and was.flags != now.flags for was, now in pairs)
        yield _line(name, len(pairs), turned[True], turned[False], flags)
    if len(held_out) < _FEWEST_TO_TRUST:
        yield f"\nIt takes {_FEWEST_TO_TRUST} held-out rows or more to tell which model is better."


def _scores(
    title: str, rows: Sequence[Example], before: list[Verdict], after: list[Verdict], *, warn: bool
) -> Iterator[str]:
    old, new = (
        macro_f1_by_group(rows, list(map(answers_of, own)), TASK_LABELS) for own in (before, after)
    )
    if new:
        yield ""
        yield _line(f"Macro-F1 on {title}", "rows", "before", "after")
    for name, score in new.items():
        language, task = name.lower().split("-")
        count = sum(row.lang == language and bool(getattr(row, task)) for row in rows)
        yield _line(name, count, f"{100 * old[name]:.1f}", f"{100 * score:.1f}")
        if warn and score < old[name]:
            log.warning("The new model scores lower on %s. Compare before you switch.", name)


def _line(name: str, *cells: object) -> str:
    return f"{name:<26}" + "".join(f"{cell!s:>8}" for cell in cells)
