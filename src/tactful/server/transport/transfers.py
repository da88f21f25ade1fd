"""Reads bodies and writes answers, within limits on their size, their time and their sum."""

import asyncio
import zlib
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Final

from aiohttp import StreamReader, web
from aiohttp.http import HttpProcessingError

from tactful.server.errors import RequestError
from tactful.server.transport.connections import abort

MAX_BODY_BYTES: Final = 2 * 1024 * 1024
MAX_TRANSFER_BYTES: Final = 64 * 1024 * 1024
# A body or an answer of this size is not counted: the limit on connections bounds those.
SMALL_BYTES: Final = 16 * 1024


class Transfers:
    """When large transfers hold too much, the one that has stood still for longest is given up."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        # The bytes that each holds, by the function that gives it up.
        self._held: OrderedDict[Callable[[], None], int] = OrderedDict()
        self._total = 0

    async def read(self, request: web.BaseRequest) -> bytes:
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise RequestError("unsupported_encoding", "A body must be plain, or in gzip.")
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise _too_large()
        try:
            # Nearly every body comes with its headers, and needs no timer.
            stream = request.content
            body = stream.read_nowait() if stream.is_eof() else await self._receive(stream)
        except (web.RequestPayloadError, HttpProcessingError):
            raise RequestError("invalid_request", "The body's chunks are malformed.") from None
        return _gunzip(body) if encoding == "gzip" else body

    async def write(self, request: web.BaseRequest, response: web.Response) -> None:
        """Send a large answer now, and drop a client that does not take it in time."""
        size = response.content_length or 0
        if size <= SMALL_BYTES:
            return
        give_up = partial(abort, request.protocol)
        self._hold(give_up, size)
        try:
            async with asyncio.timeout(self._seconds):
                await response.prepare(request)
                await response.write_eof()
        except (TimeoutError, ConnectionError):
            give_up()
        finally:
            self._release(give_up)

    async def _receive(self, stream: StreamReader) -> bytes:
        body, given_up = bytearray(), False

        def give_up() -> None:
            nonlocal given_up
            given_up = True
            if not deadline.expired():
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(self._seconds) as deadline:
                while chunk := await stream.readany():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        raise _too_large()
                    if len(body) > SMALL_BYTES:
                        self._hold(give_up, len(body))
            return bytes(body)
        except TimeoutError:
            if given_up:
                raise RequestError("overloaded", "Too many large requests are under way.") from None
            message = f"The body did not arrive within {self._seconds:g} s."
            raise RequestError("timeout", message) from None
        finally:
            self._release(give_up)
            body.clear()  # An error's traceback may keep this frame until the next collection.

    def _hold(self, give_up: Callable[[], None], size: int) -> None:
        self._release(give_up)
        self._held[give_up] = size
        self._total += size
        while self._total > MAX_TRANSFER_BYTES:
            slowest = next(iter(self._held))
            self._release(slowest)
            slowest()

    def _release(self, give_up: Callable[[], None]) -> None:
        self._total -= self._held.pop(give_up, 0)


def _gunzip(packed: bytes) -> bytes:
    """Google's Java client packs its requests unless it is told not to."""
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        body = unpacker.decompress(packed, MAX_BODY_BYTES + 1)
    except zlib.error:
        body = b""
    if len(body) > MAX_BODY_BYTES:
        raise _too_large()
    if not unpacker.eof or unpacker.unused_data:
        raise RequestError("invalid_request", "The body is not one whole gzip stream.")
    return body


def _too_large() -> RequestError:
    return RequestError("too_large", f"The body has over {MAX_BODY_BYTES:,} bytes.")
