"""How aiokafka logs in to a broker.

aiokafka lets a session expire, at which the broker drops the connection with its requests. It also
takes a refused token for a success, and keeps its first password for good.
"""

import asyncio
import math
import time
from typing import Any, Final

from aiokafka import conn, errors
from aiokafka.protocol.admin import SaslAuthenticateRequest, SaslHandShakeRequest

from tactful.errors import TactfulError
from tactful.secrets import Secret

_SHARE_OF_SESSION: Final = 0.5
# A broker refuses a connection's second renewal within a second.
_LEAST_RENEWAL_SECONDS: Final = 1.1


class Connection(conn.AIOKafkaConnection):  # type: ignore[misc]
    """Logs in again, on the same socket, before its session ends (KIP-368)."""

    def __init__(self, *args: Any, sasl_plain_password: Any = None, **options: Any) -> None:
        super().__init__(*args, sasl_plain_password=sasl_plain_password, **options)
        self._password = sasl_plain_password
        self._renew_at = math.inf
        self._session_seconds = math.inf
        self._renewal: asyncio.Task[None] | None = None
        # What the broker offers, once it has been asked.
        self.mechanisms: list[str] = []

    @property
    def was_opened(self) -> bool:
        """Whether the TCP and TLS handshakes ended well."""
        return self._protocol is not None

    @property
    def was_greeted(self) -> bool:
        """Whether the peer has answered as a Kafka broker."""
        return bool(self._versions)

    def send(self, request: Any, expect_response: bool = True) -> Any:
        if isinstance(request, SaslHandShakeRequest):
            return self._choose_mechanism(request)
        if isinstance(request, SaslAuthenticateRequest):
            return self._authenticate(request)
        if time.monotonic() < self._renew_at:
            return super().send(request, expect_response)
        return self._send_after_renewal(request, expect_response)

    async def _send_after_renewal(self, request: Any, expect_response: bool) -> Any:
        if time.monotonic() >= self._renew_at:
            if self._renewal is None or self._renewal.done():
                self._renewal = asyncio.create_task(self._do_sasl_handshake())
            # One caller that gives up must not leave the others with half a login.
            await asyncio.shield(self._renewal)
        return await super().send(request, expect_response)

    async def _do_sasl_handshake(self) -> None:
        """A failure is one that aiokafka retries on a new connection; `__cause__` says which."""
        try:
            if isinstance(self._password, Secret):
                self._sasl_plain_password = self._password.read()
            await super()._do_sasl_handshake()
        except (errors.KafkaError, TactfulError, OSError, ValueError) as error:
            self.close(reason=conn.CloseReason.AUTH_FAILURE)
            # A broker's own words may quote the login.
            why = error if isinstance(error, TactfulError) else type(error).__name__
            raise errors.KafkaConnectionError(
                f"cannot log in to {self.host}:{self.port}: {why}"
            ) from error
        wait = max(self._session_seconds * _SHARE_OF_SESSION, _LEAST_RENEWAL_SECONDS)
        self._renew_at = time.monotonic() + wait

    async def _choose_mechanism(self, request: Any) -> Any:
        response = await super().send(request)
        self.mechanisms = response.enabled_mechanisms
        return response

    async def _authenticate(self, request: Any) -> Any:
        response = await super().send(request)
        # RFC 7628, section 3.2.2: a server that answers a token with anything has refused it.
        if self._sasl_mechanism == "OAUTHBEARER" and response.sasl_auth_bytes:
            raise errors.SaslAuthenticationFailed
        self._session_seconds = getattr(response, "session_lifetime_ms", 0) / 1000 or math.inf
        return response
