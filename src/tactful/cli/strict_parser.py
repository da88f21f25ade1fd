"""An argument parser that never drops a repeated flag."""

import argparse
from typing import Any


class StrictParser(argparse.ArgumentParser):
    """Refuses a flag that is repeated with another value, where argparse would keep the last.

    Its groups and subparsers do the same.
    """

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.register("action", None, _Store)
        self.register("action", "store", _Store)
        self.register("action", argparse.BooleanOptionalAction, _Switch)


class _Store(argparse.Action):
    _earlier: tuple[object, ...] = ()

    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        if self._earlier and self._earlier != (values,):
            raise argparse.ArgumentError(self, "given more than once, but takes one value")
        self._earlier = (values,)
        setattr(namespace, self.dest, values)


class _Switch(_Store, argparse.BooleanOptionalAction):
    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        super().__call__(parser, namespace, not str(option_string).startswith("--no-"))
