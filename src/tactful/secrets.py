"""Secrets, which come from the environment or a file: a flag would show in `ps`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from tactful.errors import UsageError

_MOST_BYTES: Final = 64 * 1024


@dataclass(frozen=True)
class Secret:
    """Where a secret is. It never holds the value, so it is safe to show and to pickle."""

    name: str
    file: Path | None

    @property
    def variable(self) -> str:
        return f"TACTFUL_{self.name.upper()}"

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}-file"

    @property
    def sources(self) -> str:
        return f"{self.variable} or {self.flag}"

    def __bool__(self) -> bool:
        return bool(self.file or os.environ.get(self.variable))

    def read(self) -> str:
        """The value as it is now, so that a file can be rotated under a running worker."""
        if not self:
            raise UsageError(f"set {self.sources}")
        if self.file and os.environ.get(self.variable):
            raise UsageError(f"set {self.sources}, not both")
        # No error names the path: `--sasl-password VALUE` is taken as short for the file's flag.
        try:
            value = self._read_bytes().decode().rstrip("\r\n")
        except OSError as error:
            raise UsageError(
                f"{self.flag}: {error.strerror}. It takes a path; the secret itself goes in"
                f" that file or in {self.variable}, never in a flag"
            ) from None
        except UnicodeDecodeError:
            value = ""
        if not value or len(value) > _MOST_BYTES or "\n" in value:
            raise UsageError(f"{self.sources} must hold one line of UTF-8, of at most 64 KiB")
        return value

    def _read_bytes(self) -> bytes:
        if self.file is None:
            return os.fsencode(os.environ[self.variable])
        with self.file.open("rb") as file:
            return file.read(8 * _MOST_BYTES)
