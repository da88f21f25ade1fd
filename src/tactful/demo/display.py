"""Shows the demo's verdicts on standard output, and its progress on standard error."""

import time
from collections import Counter
from typing import Any, Final

from rich.console import Console
from rich.text import Text

_TEXT_WIDTH: Final = 70
_PROGRESS_SECONDS: Final = 2
_STYLES: Final = {"OFF": "bold red", "NOT": "green"}


class Display:
    """Shows the first `most_rows` verdicts, and from then on only the count and the rate."""

    def __init__(self, most_rows: int, with_actions: bool) -> None:
        self._out = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
        self._err = Console(soft_wrap=True, markup=False, highlight=False, emoji=False, stderr=True)
        self._most_rows, self._with_actions = most_rows, with_actions
        self._outcomes: Counter[str] = Counter()
        self._started = self._latest = self._reported = time.monotonic()

    def note(self, message: str) -> None:
        self._err.print(message)

    def begin(self, metrics_url: str) -> None:
        self._out.print(f"metrics at {metrics_url}\n")
        headings = self._row("lang", "verdict", "OFF", "flags", "action", "text")
        self._out.print("".join(headings), style="bold")
        self._started = self._latest = self._reported = time.monotonic()

    def show(self, verdict: dict[str, Any], text: str) -> None:
        outcome = verdict["offense"] or verdict["status"]
        self._outcomes[outcome] += 1
        self._latest = time.monotonic()
        if self._outcomes.total() <= self._most_rows:
            self._out.print(self._describe(verdict, outcome, text))
        elif self._latest - self._reported > _PROGRESS_SECONDS:
            self._reported = self._latest
            self.note(f"{self._outcomes.total()} posts so far, {self._rate():.0f} posts/s")

    def summarise(self) -> None:
        total = self._outcomes.total()
        if total > self._most_rows:
            self._out.print(f"... and {total - self._most_rows} more; `tactful classify` gives all")
        counts = "".join(f", {count} {outcome}" for outcome, count in self._outcomes.most_common())
        speed = f"{self._latest - self._started:.1f} s ({self._rate():.0f} posts/s)"
        self._out.print(f"\nlabelled {total} posts in {speed}{counts}")

    def _describe(self, verdict: dict[str, Any], outcome: str, text: str) -> Text:
        score, term = verdict["scores"]["OFF"], verdict.get("term")
        language, labels, offense, flags, *rest = self._row(
            verdict["language"] or "-",
            " ".join(filter(None, (outcome, verdict["targeting"], verdict["target"]))),
            "-" if score is None else f"{score:.2f}",
            " ".join(verdict["flags"] or ()),
            verdict.get("action") or "-",
            _one_line(text) + (f" [term: {_one_line(term)}]" if term else ""),
        )
        style = _STYLES.get(outcome, "yellow")
        return Text.assemble(language, (labels, style), offense, (flags, "magenta"), *rest)

    def _row(
        self, language: str, labels: str, score: str, flags: str, action: str, text: str
    ) -> list[str]:
        actions = [f"{action:7}"] if self._with_actions else []
        return [f"{language:4} ", f"{labels:20} ", f"{score:4}  ", f"{flags:23} ", *actions, text]

    def _rate(self) -> float:
        return self._outcomes.total() / max(self._latest - self._started, 1e-3)


def _one_line(text: str) -> str:
    """A post may hold escape codes, which must not reach the terminal."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:_TEXT_WIDTH])
    return shown + "…" * (len(text) > _TEXT_WIDTH)
