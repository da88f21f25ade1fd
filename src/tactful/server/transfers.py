"""Reads bodies and writes answers, within limits on their size, their time and their sum."""

import asyncio
import zlib
from typing import Final

from aiohttp import web
from aiohttp.http import HttpProcessingError

from tactful.server.connections import abort
from tactful.server.errors import RequestError

MAX_BODY_BYTES: Final = 2 * 1024 * 1024
MAX_TRANSFER_BYTES: Final = 64 * 1024 * 1024
# A body or an answer of this size is never refused, whatever slow clients hold.
SMALL_BYTES: Final = 16 * 1024


class Transfers:
    """`held` counts the bytes of large bodies that are half read, and answers half written."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.held = 0

    async def read(self, request: web.BaseRequest) -> bytes:
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise RequestError("unsupported_encoding", "A body must be plain, or in gzip.")
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise _too_large()
        try:
            if request.content.is_eof():  # It came with its headers, as nearly all do.
                body = request.content.read_nowait()
            else:
                async with asyncio.timeout(self._seconds):
                    body = await self._receive(request)
        except TimeoutError:
            message = f"The body did not arrive within {self._seconds:g} s."
            raise RequestError("timeout", message) from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise RequestError("invalid_request", "The body's chunks are malformed.") from None
        return _gunzip(body) if encoding == "gzip" else body

    async def write(self, request: web.BaseRequest, response: web.Response) -> None:
        """Send a large answer now, and drop a client that does not take it in time."""
        size = response.content_length or 0
        if size <= SMALL_BYTES:
            return
        self.held += size
        try:
            async with asyncio.timeout(self._seconds):
                await response.prepare(request)
                await response.write_eof()
        except (TimeoutError, ConnectionError):
            abort(request.protocol)
        finally:
            self.held -= size

    async def _receive(self, request: web.BaseRequest) -> bytes:
        """Only what has arrived is counted, so that a promise of a large body reserves nothing."""
        body, counted = bytearray(), 0
        try:
            while chunk := await request.content.readany():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise _too_large()
                if len(body) > SMALL_BYTES:
                    self.held, counted = self.held + len(body) - counted, len(body)
                    if self.held > MAX_TRANSFER_BYTES:
                        raise RequestError("overloaded", "Too many large requests are under way.")
        finally:
            self.held -= counted
        return bytes(body)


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
