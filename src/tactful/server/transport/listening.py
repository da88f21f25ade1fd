"""Takes the server's address, and refuses one that would be open to a network by accident."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tactful.errors import TactfulError, UsageError
from tactful.server.keys import VARIABLE
from tactful.server.settings import ServerSettings


class Address(NamedTuple):
    """With `is_shared`, several processes listen on it, and Linux deals connections among them."""

    family: socket.AddressFamily
    where: tuple[Any, ...]
    is_shared: bool = False

    @property
    def url(self) -> str:
        host, port = self.where[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def bind(self) -> socket.socket:
        bound = socket.socket(self.family)
        try:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, self.is_shared)
            bound.bind(self.where)
        except OSError as error:
            bound.close()
            raise TactfulError(
                f"cannot listen on {self.url}: {error.strerror}. Choose another --host or --port."
            ) from None
        return bound


@contextmanager
def reserved_address(settings: ServerSettings, *, has_keys: bool) -> Iterator[Address]:
    """The address that the server's processes are to bind, with port 0 made a real one."""
    address = _resolve(settings.host, settings.port)
    is_loopback = ipaddress.ip_address(address.where[0]).is_loopback
    if not (is_loopback or has_keys or settings.no_api_keys):
        raise UsageError(
            f"Others can reach --host {settings.host}, so it needs API keys: set --api-keys-file"
            f" or {VARIABLE}. If something in front of it checks callers, pass --no-api-keys."
        )
    # Bound alone first, or a second server would silently share the port of the first.
    with address.bind() as alone:
        address = Address(address.family, alone.getsockname(), settings.processes > 1)
    with address.bind():
        yield address


def _resolve(host: str, port: int) -> Address:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"--host {host} is not an address, or a name with one.") from None
    # Of a name with both kinds, such as localhost, clients most often try IPv4.
    family, *_, where = min(found, key=lambda one: one[0] != socket.AF_INET)
    return Address(family, where)
