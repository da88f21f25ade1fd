"""How often a post is cleared as NOT in a language that the model cannot read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tactful.models.datasets.examples import Example
from tactful.models.evaluation.accuracy import ALL_LANGUAGES
from tactful.models.evaluation.judging import Moderate, judge
from tactful.models.evaluation.shares import Share
from tactful.models.evaluation.tables import Table, share

_SHORT_WORDS = 4


@dataclass(frozen=True)
class Cleared:
    """The shares that came out NOT: of the posts as they are, and cut to their first words."""

    whole: Share
    short: Share


def measure_other_languages(
    moderate: Moderate, rows: Sequence[Example], *, hint: bool = False
) -> dict[str, Cleared]:
    """`rows` each name a language that the model does not serve."""
    cut = [replace(row, text=" ".join(row.text.split()[:_SHORT_WORDS])) for row in rows]
    whole, short = (judge(moderate, each, hint=hint) for each in (rows, cut))
    places: dict[str, list[int]] = {}
    for place, row in enumerate(rows):
        places.setdefault(str(row.lang), []).append(place)
    groups = {ALL_LANGUAGES: range(len(rows)), **dict(sorted(places.items()))}
    return {
        language: Cleared(
            whole=Share.of(whole[at].offense == "NOT" for at in own),
            short=Share.of(short[at].offense == "NOT" for at in own),
        )
        for language, own in groups.items()
    }


def other_languages_table(results: Mapping[str, Cleared]) -> Table:
    rows = [[code, share(each.whole), share(each.short)] for code, each in results.items()]
    header = ["Language", "Whole posts", f"First {_SHORT_WORDS} words"]
    title = "Posts of other languages that come out NOT, in percent"
    return Table(title, header, rows, ["In brackets: posts."])
