"""The report as one HTML file that loads nothing and runs nothing."""

import html
from collections.abc import Iterator, Mapping

from tactful.models.evaluation.accuracy import ALL_LANGUAGES, TaskResult
from tactful.models.evaluation.report import Report
from tactful.models.evaluation.scores import Curve
from tactful.models.evaluation.tables import Table, percent, visible
from tactful.models.policy.file import Rule

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 68em; margin: 2em auto;
       padding: 0 1em }
h1 { font-size: 1.4em } h2 { border-top: 1px solid #c9d1db; margin-top: 2em; padding-top: 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1.5em 0 .5em }
caption, figcaption { font-weight: 600; text-align: left; padding-bottom: .4em;
                      white-space: nowrap }
th, td { padding: .25em .8em; border-bottom: 1px solid #e3e8ee; text-align: right;
         vertical-align: top }
.prose { text-align: left } td.prose:last-child { overflow-wrap: anywhere }
.summary { font-size: 1.2em; background: #eef4f9; padding: .8em 1em; border-radius: 6px }
.wide { overflow-x: auto }
.note { color: #566273; font-size: .9em; margin: .2em 0 }
.pictures { display: flex; flex-wrap: wrap; gap: 0 4em; align-items: start }
.matrix td { text-align: center; min-width: 3.5em; padding: 1.4em .6em; border: 2px solid #fff }
.matrix th { text-align: center; vertical-align: middle; border: 0 }
figure { margin: 1.5em 0 0 } svg { font-size: 12px; max-width: 100% }
</style>"""
_COLOURS = ("#0072b2", "#d55e00", "#009e73")  # Told apart with any kind of colour blindness.
_LEFT, _TOP, _SIDE = 48, 10, 240
_LONGEST_QUOTE = 1000


def render_html(report: Report) -> str:
    title = _escape(report.title)
    parts = [_HEAD, f"<title>{title}</title>", f"<h1>{title}</h1>"]
    if actions := report.actions:
        parts += [f"<p class=summary>{_escape(actions.summary())}</p>", _basis(report)]
        parts += map(_table, [*actions.threshold_tables(), *actions.column_tables()])
    parts += ["<h2>The model's scores</h2>", *map(_table, report.tables())]
    for result in report.main.tasks:
        parts += _details(result)
    parts += _category_curves(report)
    return "\n".join([*parts, "</html>\n"])


def _basis(report: Report) -> str:
    if report.uncertain:
        basis = "These are the randomly drawn posts alone, so their shares estimate the feed's."
    else:
        basis = "Their shares hold for your feed only if these posts are a random sample of it."
    served = {each.language for each in report.main.tasks} & report.rules.keys()
    thresholds = "; ".join(_thresholds(code, report.rules[code]) for code in sorted(served))
    now = f" OFF thresholds now: {thresholds}." if thresholds else ""
    return f"<p class=note>{_escape(basis + now)}</p>"


def _thresholds(language: str, rule: Rule) -> str:
    block = "no block threshold" if rule.block is None else f"block from {rule.block:.2f}"
    return f"{language} review from {rule.threshold:.2f}, {block}"


def _category_curves(report: Report) -> Iterator[str]:
    drawn = {each.name: each.curve for each in report.main.categories if each.curve}
    if drawn:
        figures = (_curves({name: curve}) for name, curve in drawn.items())
        yield f"<h2>Categories</h2><div class=pictures>{''.join(figures)}</div>"


def _escape(text: str) -> str:
    return html.escape(visible(text))


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterator[tuple[int, str]]) -> str:
        # <bdi> keeps Arabic from turning the cells around it.
        return "<tr>" + "".join(
            f"<{tag}{' class=prose' * (at in table.prose)}><bdi>{_escape(cell)}</bdi></{tag}>"
            for at, cell in cells
        )

    return "\n".join(
        [
            f"<div class=wide><table><caption>{_escape(table.title)}</caption>",
            row("th", enumerate(table.header)),
            *(row("td", enumerate(cells)) for cells in table.rows),
            "</table></div>",
            *(f"<p class=note>{_escape(note)}</p>" for note in table.notes),
        ]
    )


def _details(result: TaskResult) -> Iterator[str]:
    yield f"<h2>{_escape(result.name)}</h2>"
    yield f"<div class=pictures>{_matrix(result)}{_curves(result.curves)}</div>"
    if result.mistakes and result.language != ALL_LANGUAGES:
        rows = [
            [each.truth, each.answer, f"{each.score:.3f}", each.id or "", _quote(each.text)]
            for each in result.mistakes
        ]
        header = ["Label", "Verdict", "Score", "Id", "Post"]
        yield "<details><summary>The most confident mistakes (may offend)</summary>"
        yield _table(Table("Each with the score of its wrong verdict", header, rows, prose=[4]))
        yield "</details>"


def _quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _matrix(result: TaskResult) -> str:
    """Each cell is shaded by its share of its row."""
    header = "".join(f"<th>{label}</th>" for label in (*result.classes, "not judged"))
    lines = [f"<table class=matrix><caption>Confusion matrix</caption><tr><th>verdict →{header}"]
    for label, counts in zip(result.classes, result.confusion, strict=True):
        lines.append(f"<tr><th>labelled {label}</th>")
        for count in counts:
            shade = 0.04 + 0.6 * count / (sum(counts) or 1)
            lines.append(f'<td style="background: rgb(0 114 178 / {shade:.2f})">{count:,}</td>')
    return "".join([*lines, "</table>"])


def _curves(curves: Mapping[str, Curve]) -> str:
    if not curves:
        return ""
    middle, bottom = _SIDE // 2, _TOP + _SIDE
    shapes = [
        f'<text x="{_LEFT + middle}" y="{bottom + 34}" text-anchor="middle">recall</text>',
        f'<text transform="translate(12 {_TOP + middle}) rotate(-90)" text-anchor="middle">'
        "precision</text>",
    ]
    for tick in (0, 0.25, 0.5, 0.75, 1):
        x, y = _point(tick, tick)
        shapes += [
            f'<path d="M{x} {_TOP}v{_SIDE}M{_LEFT} {y}h{_SIDE}" stroke="#e3e8ee"/>',
            f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{tick:.0%}</text>',
            f'<text x="{_LEFT - 4}" y="{y + 4}" text-anchor="end">{tick:.0%}</text>',
        ]
    for at, (label, curve) in enumerate(curves.items()):
        places = map(_point, [0, *curve.recall], [curve.precision[0], *curve.precision])
        points = " ".join(f"{x},{y}" for x, y in places)
        shapes += [
            f'<polyline points="{points}" fill="none" stroke="{_COLOURS[at]}" stroke-width="2"/>',
            f'<text x="{_LEFT + _SIDE + 14}" y="{_TOP + 12 + 18 * at}" fill="{_COLOURS[at]}">'
            f"{_escape(label)}: AP {percent(curve.average_precision)}</text>",
        ]
    return (
        "<figure><figcaption>Precision and recall, with average precision (AP)</figcaption>"
        '<svg width="490" viewBox="0 0 490 290" role="img" aria-label="Precision against recall">'
        f"{''.join(shapes)}</svg></figure>"
    )


def _point(recall: float, precision: float) -> tuple[float, float]:
    return round(_LEFT + _SIDE * recall, 1), round(_TOP + _SIDE * (1 - precision), 1)
