"""`tactful explain`: why a text gets its verdict."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.cli.reporting import plain
from tactful.errors import UsageError
from tactful.files.lines import is_utf8
from tactful.models.options import ModeratorOptions
from tactful.posts import Post, Span

if TYPE_CHECKING:
    from tactful.models.explain import Explanation

_HIGHLIGHT = "bold reverse red"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", metavar="TEXT", help="the post; put -- before one that starts with -"
    )
    parser.add_argument("--lang", help="the language that the post declares, which is a hint")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_flags(parser, ModeratorOptions, skip=("include_text", "include_spans", "cache_size"))


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, ModeratorOptions)
    if not is_utf8(args.text):
        raise UsageError("the text is not UTF-8")
    if options.device == "auto":  # The CPU has answered long before torch has loaded.
        options = options.model_copy(update={"device": "cpu"})
    moderator = reporting.load_moderator(options)
    explanation = moderator.explain(Post(args.text, lang=args.lang))
    if args.json:
        reporting.print_json(
            _as_json(args.text, explanation) | {"category_thresholds": moderator.categories}
        )
    else:
        console = reporting.stdout_console()
        for name, value in _lines(args.text, explanation):
            console.print(plain(f"{name:<11}", "dim"), value, soft_wrap=True)
    return 0


def _as_json(text: str, explanation: "Explanation") -> dict[str, object]:
    rule = explanation.rule
    return explanation.verdict.to_dict() | {
        "text": text,
        "normalized": explanation.normalized,
        "threshold": rule and rule.threshold,
        "block": rule and rule.block,
        "spans": [{**span, "text": _words(text, span)} for span in explanation.spans],
    }


def _lines(text: str, explanation: "Explanation") -> Iterator[tuple[str, Text]]:
    verdict, rule, score = explanation.verdict, explanation.rule, explanation.verdict.scores["OFF"]
    yield "Text", _highlighted(text, explanation.spans)
    yield "Language", plain(verdict.language or "unknown")
    if verdict.offense is None or score is None:
        yield "Verdict", plain(f"not judged: {verdict.status}", "bold")
    else:
        if explanation.normalized is not None:
            yield "Normalised", plain(explanation.normalized)
        labels = filter(None, [verdict.offense, verdict.targeting, verdict.target])
        yield "Verdict", plain(" ".join(labels), "bold")
        if rule:
            side = "at or above" if score >= rule.threshold else "below"
            block = "" if rule.block is None else f"; blocked from {rule.block:g}"
            yield "Score", plain(f"{score:g}, {side} the threshold of {rule.threshold:g}{block}")
        if verdict.categories:
            yield "Flags", plain(", ".join(verdict.flags or ()) or "none", "bold")
            ranked = sorted(verdict.categories.items(), key=lambda item: -item[1])
            yield "Categories", plain(", ".join(f"{name} {value:.2f}" for name, value in ranked))
        reasons = (f"{_words(text, span)} (+{span['weight']:.2g})" for span in explanation.spans)
        yield "Raised by", plain(", ".join(dict.fromkeys(reasons)) or "no single word")
    for name, value in (
        ("Term", verdict.term),
        ("Action", verdict.action),
        ("Policy", verdict.policy),
    ):
        if isinstance(value, str):
            yield name, plain(value)
    yield "Model", plain(verdict.model)


def _words(text: str, span: Span) -> str:
    return text[span["start"] : span["end"]]


def _highlighted(text: str, spans: Sequence[Span]) -> Text:
    shown, end = Text(), 0
    for span in sorted(spans, key=lambda span: span["start"]):
        shown.append(plain(text[end : span["start"]]))
        shown.append(plain(_words(text, span), _HIGHLIGHT))
        end = span["end"]
    return shown.append(plain(text[end:]))
