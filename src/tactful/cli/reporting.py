"""What the commands that report share: tables, JSON, progress and output files."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table as RichTable
from rich.text import Text

from tactful.errors import UsageError
from tactful.models.evaluation.tables import Table, visible
from tactful.models.options import ModeratorOptions
from tactful.posts import Post, Verdict

if TYPE_CHECKING:
    from tactful.models.moderator import Moderator

_POSTS_PER_STEP = 512
_PIPE_WIDTH = 200


def load_moderator(options: ModeratorOptions) -> "Moderator":
    from tactful.models.moderator import Moderator  # Not for --help: it loads the runtime.

    return Moderator(options)


def moderate_with_progress(moderator: "Moderator", posts: Sequence[Post]) -> list[Verdict]:
    starts = track(
        range(0, len(posts), _POSTS_PER_STEP),
        f"{len(posts):,} posts",
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    return [v for at in starts for v in moderator.moderate(posts[at : at + _POSTS_PER_STEP])]


def plain(text: str, style: str = "") -> Text:
    """Text that can neither steer the terminal nor be read as markup."""
    return Text(visible(text), style)


def stdout_console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def print_tables(heading: Iterable[str], tables: Iterable[Table]) -> None:
    console = stdout_console()
    for line in heading:
        console.print(plain(line), soft_wrap=True)
    for table in tables:
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for at, name in enumerate(table.header):
            left = at in table.prose
            grid.add_column(plain(name), justify="left" if left else "right", overflow="fold")
        for row in table.rows:
            grid.add_row(*map(plain, row))
        console.print()
        console.print(plain(table.title, "bold"))
        console.print(grid)
        for note in table.notes:
            console.print(plain(note), soft_wrap=True)


def print_json(document: object) -> None:
    """On one line and in ASCII, so that no post in it can steer a terminal."""
    print(json.dumps(document))


def check_output(flag: str, path: Path, *inputs: Path | None) -> None:
    """Fail before the slow part, not after it."""
    if path.is_dir():
        raise UsageError(f"{flag}: {path} is a folder, not a file")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError(f"{flag}: {path.parent} is not a folder that can be written to")
    if any(each and each.resolve() == path.resolve() for each in inputs):
        raise UsageError(f"{flag}: {path} is the input")
