"""API keys, which come from the environment or a file: a flag would show in `ps`."""

import hashlib
import logging
import os
import stat
from pathlib import Path
from typing import Final

from aiohttp import web

from tactful.errors import UsageError
from tactful.server.errors import RequestError
from tactful.server.settings import ServerSettings

log = logging.getLogger(__name__)

VARIABLE: Final = "TACTFUL_API_KEYS"
_MOST_CHARACTERS: Final = 1_000_000


class ApiKeys:
    """Only digests are kept and compared, so the time that a check takes tells nothing of a key."""

    def __init__(self, settings: ServerSettings) -> None:
        """Raises UsageError if keys were named but there is none, or the settings disagree."""
        self._file, listed = settings.api_keys_file, os.environ.get(VARIABLE)
        self._problem: str | None = None
        self.are_required = bool(self._file or listed)
        if sum(map(bool, (self._file, listed, settings.no_api_keys))) > 1:
            raise UsageError(f"Give only one of --api-keys-file, {VARIABLE} and --no-api-keys.")
        source = "--api-keys-file" if self._file else VARIABLE
        keys = _read_lines(self._file) if self._file else (listed or "").split(",")
        self._digests = _digests(keys, source)
        if self.are_required and not self._digests:
            raise UsageError(f"{source} holds no key.")

    def refresh(self) -> None:
        """Follow the file, so that keys change with no restart. An empty one revokes them all."""
        if self._file is None:
            return
        try:
            digests = _digests(_read_lines(self._file), "--api-keys-file")
        except UsageError as error:
            if str(error) != self._problem:
                log.warning("the API keys stay as they were: %s", error)
            self._problem = str(error)
            return
        if digests != self._digests:
            log.info("read %d API keys", len(digests))
        self._digests, self._problem = digests, None

    def check(self, request: web.BaseRequest) -> None:
        if not self.are_required:
            return
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        key = (
            (token.strip() if scheme.lower() == "bearer" else "")
            or request.headers.get("X-Goog-Api-Key")
            or request.query.get("key")
        )
        if not key:
            message = "An API key is needed. Send it as `Authorization: Bearer KEY`, or `?key=KEY`."
            raise RequestError("missing_key", message)
        if _digest(key) not in self._digests:
            raise RequestError("invalid_key", "API key not valid. Please pass a valid API key.")


def _read_lines(path: Path) -> list[str]:
    # No error names the path: `--api-keys VALUE` is taken as short for the file's flag.
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UsageError("--api-keys-file is read again and again, so it must be a plain file.")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MOST_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(
            f"--api-keys-file: {error.strerror}. It takes a path; the keys themselves go in"
            f" that file or in {VARIABLE}, never in a flag."
        ) from None
    if len(text) > _MOST_CHARACTERS:
        raise UsageError(f"--api-keys-file has over {_MOST_CHARACTERS:,} characters.")
    return ["" if line.lstrip().startswith("#") else line for line in text.split("\n")]


def _digests(entries: list[str], source: str) -> frozenset[bytes]:
    keys = [entry.strip() for entry in entries]
    for number, key in enumerate(keys, 1):
        if not (key.isascii() and key.isprintable()) or " " in key or "," in key:
            raise UsageError(
                f"{source}: entry {number} is not a key. A key is printable ASCII with no space"
                " or comma, and a file is UTF-8 with one on each line."
            )
    return frozenset(_digest(key) for key in keys if key)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()
