"""Tokens for SASL OAUTHBEARER: given by the user, or from OAuth's client-credentials flow."""

import asyncio
import logging
import math
import re
import time
from base64 import b64encode
from typing import Final
from urllib.parse import quote

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider

from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.security import tls
from tactful.worker.security.connection import ConnectionSettings

log = logging.getLogger(__name__)

_TOKEN: Final = re.compile(r"[\w.~+/-]+=*", re.ASCII)  # RFC 6750, section 2.1.
_REQUEST_SECONDS: Final = 10


class _Grant(msgspec.Struct):
    access_token: str
    # An endpoint that gives no lifetime is asked at every login.
    expires_in: float | None = None


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Asked at each login. A fetched token is used again for the first half of its life."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings
        self._fetching = asyncio.Lock()
        self._token = ""
        self._renew_at = self._expires_at = -math.inf

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.oauth_extension)

    async def token(self) -> str:
        given = self._settings.secret("oauth_token")
        token = given.read() if given else await self._fetched()
        if not _TOKEN.fullmatch(token):
            source = given.sources if given else "--oauth-endpoint"
            raise Problem("bad login", f"{source} gives no bearer token. Give the token alone.")
        return token

    async def _fetched(self) -> str:
        async with self._fetching:
            if (now := time.monotonic()) < self._renew_at:
                return self._token
            try:
                grant = await self._request()
            except Problem as problem:
                if time.monotonic() >= self._expires_at:
                    raise
                log.warning("using the last token until it expires: %s", problem)
            else:
                self._token, lifetime = grant.access_token, grant.expires_in or 0
                self._renew_at, self._expires_at = now + lifetime / 2, now + lifetime
            return self._token

    async def _request(self) -> _Grant:
        """The endpoint's answer is never shown, because it may quote the secret."""
        try:
            status, body = await self._post()
        except aiohttp.ClientConnectorCertificateError:
            raise Problem(
                "bad certificate",
                "the token endpoint's certificate cannot be verified."
                " Give its authority in --oauth-ca-file, and check the host in --oauth-endpoint.",
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise Problem(
                "bad login",
                f"the token endpoint does not answer ({type(error).__name__})."
                " Check --oauth-endpoint and the network.",
                may_pass=True,
            ) from None
        if status != 200:
            secret = self._settings.secret("oauth_client_secret")
            raise Problem(
                "bad login",
                f"the token endpoint answers HTTP {status}. Check --oauth-endpoint,"
                f" --oauth-client-id, --oauth-scope, --oauth-audience and {secret.sources}.",
                may_pass=status == 429 or status >= 500,
            )
        try:
            return msgspec.json.decode(body, type=_Grant, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            is_lifetime = str(error).endswith("`$.expires_in`")
            fault = "an expires_in that is no number" if is_lifetime else "no access_token"
            raise Problem(
                "bad login", f"the token endpoint sends {fault}. Check --oauth-endpoint."
            ) from None

    async def _post(self) -> tuple[int, bytes]:
        settings = self._settings
        url = str(settings.oauth_endpoint)
        # RFC 6749, section 2.3.1: each part is URL-encoded before the two are joined.
        parts = settings.oauth_client_id or "", settings.secret("oauth_client_secret").read()
        credentials = b64encode(":".join(quote(part, safe="") for part in parts).encode()).decode()
        form = {
            "grant_type": "client_credentials",
            "scope": settings.oauth_scope,
            "audience": settings.oauth_audience,
        }
        async with (
            # A proxy could read a plain request, and a redirect could take the secret anywhere.
            aiohttp.ClientSession(trust_env=url.startswith("https:")) as session,
            session.post(
                url,
                data={name: value for name, value in form.items() if value},
                headers={"Authorization": f"Basic {credentials}", "Accept": "application/json"},
                ssl=tls.trusting(settings.oauth_ca_file, "--oauth-ca-file"),
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=_REQUEST_SECONDS),
            ) as response,
        ):
            return response.status, await response.read()
