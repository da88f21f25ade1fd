"""Takes a command through a file of posts: in batches, with progress, reporting the bad lines."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final

from tactful.errors import DataError
from tactful.events.files import read_posts
from tactful.events.options import EventOptions
from tactful.events.outcomes import Outcome, Reject
from tactful.files.lines import Format, name_of
from tactful.files.progress import FileProgress
from tactful.posts import Post

BATCH_POSTS: Final = 1_024
BATCH_CHARACTERS: Final = 500_000


def for_each_batch(
    path: Path,
    format: Format | None,
    options: EventOptions,
    handle: Callable[[list[Post]], object],
    *,
    on_pause: Callable[[], object] | None = None,
) -> int:
    """Hand over the file's posts in order, and return how many records could not be read.

    When a pipe runs dry, the batch is handed over as it is, and then `on_pause` is called.
    """
    with FileProgress(path) as progress:
        batches = Batches(handle, on_pause, progress)
        return batches.fill(read_posts(path, format, options, watcher=batches), name_of(path))


class Batches:
    """Gathers posts until there are enough, or until the input pauses or ends."""

    def __init__(
        self,
        handle: Callable[[list[Post]], object],
        on_pause: Callable[[], object] | None = None,
        progress: FileProgress | None = None,
    ) -> None:
        self._handle, self._on_pause, self._progress = handle, on_pause, progress
        self._batch: list[Post] = []
        self._characters = self._posts = self._bytes_read = 0

    def fill(self, records: Iterable[tuple[int, Outcome]], name: str) -> int:
        """Returns the number of rejects, each of which it has reported on standard error."""
        rejected = filtered = 0
        try:
            for number, outcome in records:
                if isinstance(outcome, list):
                    self._add(outcome)
                elif isinstance(outcome, Reject):
                    rejected += 1
                    _report(f"{name}: line {number}: {outcome.detail} ({outcome.reason})")
                else:
                    filtered += outcome.reason == "filtered"
        except DataError:  # What was read before the damage is still good.
            self._flush()
            raise
        self._flush()
        if filtered:
            _report(f"{name}: skipped by --only: {filtered:,}; posts left: {self._posts:,}")
        return rejected

    def on_read(self, size: int) -> None:
        self._bytes_read += size

    def on_wait(self) -> None:
        self._flush()
        if self._on_pause:
            self._on_pause()

    def _add(self, posts: list[Post]) -> None:
        for post in posts:
            self._batch.append(post)
            self._characters += len(post.text)
            if len(self._batch) >= BATCH_POSTS or self._characters >= BATCH_CHARACTERS:
                self._flush()

    def _flush(self) -> None:
        batch, self._batch, self._characters = self._batch, [], 0
        if not batch:
            return
        self._handle(batch)
        self._posts += len(batch)
        if self._progress:
            self._progress.advance(len(batch), self._bytes_read)


def _report(message: str) -> None:
    print(message, file=sys.stderr)
