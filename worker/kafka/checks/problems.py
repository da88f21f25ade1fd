"""Why a worker cannot start, in the words that the worker and `tactful doctor` share."""

from typing import Literal

from tactful.errors import TactfulError

Cause = Literal[
    "unreachable broker",
    "wrong protocol",
    "bad certificate",
    "bad login",
    "missing right",
    "missing topic",
    "wrong topic setting",
    "wrong group",
    "schema registry",
    "broken model",
    "missing GPU",
]


class Problem(TactfulError):
    """One line: the cause, what was found, and what to do about it.

    `may_pass` says that waiting could help, as when a broker is still starting.
    """

    def __init__(self, cause: Cause, advice: str, *, may_pass: bool = False) -> None:
        super().__init__(cause, advice)
        self.cause, self.advice, self.may_pass = cause, advice, may_pass

    def __str__(self) -> str:
        return f"{self.cause}: {self.advice}"


class Caution(str):
    """A line about a risk that does not keep a worker from starting."""
