"""Follows a policy file as it changes."""

import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from tactful.errors import UsageError
from tactful.models.policy.file import Policy, locate, read_policy_bytes

Applied = TypeVar("Applied")


class LivePolicy(Generic[Applied]):
    """`current` is what `apply` made of the last good policy and its id. It is replaced whole.

    The file is opened by its path and compared by its bytes, so it makes no difference how it was
    changed: in place, by a rename, or by a link that now leads elsewhere, as in a ConfigMap.
    """

    def __init__(self, given: Path, apply: Callable[[Policy, str], Applied]) -> None:
        """Raises UsageError for a bad policy, as `apply` may."""
        path = locate(given)
        self._path, self._apply = path.absolute(), apply
        # The id goes into metric labels and spreadsheets.
        self._name = re.sub(r"[^\w.-]+|^\W", "_", path.stem)
        self._lock = threading.Lock()
        self._content: bytes | None = read_policy_bytes(path)
        self.current = self._load(self._content, path)
        # A pipe can be read only once.
        self._can_change = path.is_file()
        self.error: str | None = None

    def refresh(self) -> None:
        """Take up a change. If it is broken, `current` stays, and `error` says why until mended."""
        if not self._can_change:
            return
        with self._lock:
            before, self._content = self._content, None
            try:
                self._content = read_policy_bytes(self._path)
                if self._content != before:
                    self.current, self.error = self._load(self._content, self._path), None
            except UsageError as error:
                self.error = str(error)

    def _load(self, content: bytes, path: Path) -> Applied:
        policy = Policy.parse(content, path)
        return self._apply(policy, f"{self._name}@{policy.digest}")
