"""Opens a connection to a broker, or says why that is not possible.

aiokafka's clients report every failure as "unable to bootstrap", so this asks by itself.
"""

import asyncio
import os
import socket
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from typing import Final, NamedTuple

from aiokafka import errors
from aiokafka.conn import get_ip_port_afi
from aiokafka.protocol.metadata import MetadataRequest

from tactful.errors import TactfulError
from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.patches.sasl import Connection
from tactful.worker.settings import WorkerSettings

_REQUEST_SECONDS: Final = 30
# OpenSSL's X509_V_ERR_ codes.
_OUT_OF_DATE: Final = (9, 10)
_OTHER_HOST: Final = (62, 64)


class Broker(NamedTuple):
    connection: Connection
    # Every broker of the cluster, as it names itself. The controller comes first.
    advertised: list[str]


@asynccontextmanager
async def connect_to_cluster(settings: WorkerSettings) -> AsyncIterator[Connection]:
    """A connection to a broker, at the address that the cluster gives for it.

    A `Problem` that may pass is raised only after the settings' connect timeout.
    """
    deadline = time.monotonic() + settings.connect_timeout
    while True:
        try:
            first = await _open_any(settings, settings.addresses, advertised=False)
            first.connection.close()
            broker = await _open_any(settings, first.advertised, advertised=True)
            break
        except Problem as problem:
            if not problem.may_pass or time.monotonic() + 1 > deadline:
                raise
        await asyncio.sleep(1)
    with closing(broker.connection):
        try:
            yield broker.connection
        except (errors.KafkaConnectionError, TimeoutError):
            raise lost(broker.connection) from None


def lost(connection: Connection) -> Problem:
    broker = _address(connection.host, connection.port)
    return Problem("unreachable broker", f"{broker} stopped answering. Try again.")


async def open_broker(
    settings: WorkerSettings, address: str, seconds: float, *, advertised: bool
) -> Broker:
    """Connect, log in and ask for the brokers, once. The caller closes the connection."""
    host, port, _ = get_ip_port_afi(address)
    options = settings.connection_options()
    connection = Connection(host, port, request_timeout_ms=_REQUEST_SECONDS * 1000, **options)
    try:
        async with asyncio.timeout(seconds):
            await connection.connect()
            cluster = await connection.send(MetadataRequest([]))
    except (OSError, OverflowError, UnicodeError, errors.KafkaError) as error:
        connection.close()
        raise _diagnose(error, connection, settings, advertised=advertised) from None
    controller = getattr(cluster, "controller_id", None)
    brokers = sorted(cluster.brokers, key=lambda broker: broker[0] != controller)
    return Broker(connection, [_address(*broker[1:3]) for broker in brokers] or [address])


async def _open_any(
    settings: WorkerSettings, addresses: Sequence[str], *, advertised: bool
) -> Broker:
    problems = []
    seconds = max(settings.connect_timeout / len(addresses), min(settings.connect_timeout, 5))
    for address in addresses:
        try:
            return await open_broker(settings, address, seconds, advertised=advertised)
        except Problem as problem:
            problems.append(problem)
    # A broker that answered has more to say than one that is down.
    raise min(problems, key=lambda one: (one.may_pass, one.cause == "unreachable broker"))


def _diagnose(
    error: BaseException, connection: Connection, settings: WorkerSettings, *, advertised: bool
) -> TactfulError:
    broker = _address(connection.host, connection.port)
    while isinstance(error, errors.KafkaConnectionError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, TactfulError):
        return error
    if isinstance(error, ssl.SSLCertVerificationError):
        return _unverified(error, broker)
    if isinstance(error, errors.BrokerResponseError | ValueError) and connection.was_greeted:
        return _refused_login(error, broker, connection, settings)
    if isinstance(error, ssl.SSLError | EOFError | ConnectionResetError | BrokenPipeError):
        return _hung_up(error, broker, connection, settings)
    if isinstance(error, TimeoutError) and connection.was_greeted and settings.oauth_endpoint:
        advice = "no answer in time, during the login. Check --oauth-endpoint and the network."
        return Problem("bad login", f"{broker}: {advice}", may_pass=True)
    remedy = (
        "The cluster gives this address for itself: check its advertised.listeners."
        if advertised
        else "Check --brokers and the network, and that the broker is running."
    )
    return Problem("unreachable broker", f"{broker}: {_why(error)}. {remedy}", may_pass=True)


def _unverified(error: ssl.SSLCertVerificationError, broker: str) -> Problem:
    if error.verify_code in _OUT_OF_DATE:
        remedy = "Renew the broker's certificate, or correct this machine's clock."
    elif error.verify_code in _OTHER_HOST:
        remedy = "Reach the broker by a name in its certificate, or add this name to it."
    else:
        remedy = "Give the authority that signed it in --ssl-ca-file."
    return Problem("bad certificate", f"{broker}: {error.verify_message.rstrip('.')}. {remedy}")


def _refused_login(
    error: BaseException, broker: str, connection: Connection, settings: WorkerSettings
) -> Problem:
    if isinstance(error, errors.IllegalSaslStateError):
        return Problem(
            "wrong protocol",
            f"{broker} takes no login. Use the port of its SASL listener, or leave out the login.",
        )
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return Problem(
            "bad login",
            f"{broker} does not offer {settings.mechanism}."
            f" Set --sasl-mechanism to one of: {', '.join(connection.mechanisms)}.",
        )
    if settings.mechanism == "OAUTHBEARER":
        return Problem(
            "bad login",
            f"{broker} refuses the token."
            " Check its expiry, issuer, audience and scope, and any --oauth-extension.",
        )
    return Problem(
        "bad login",
        f"{broker} refuses the {settings.mechanism} user or password."
        f" Check --sasl-username, and {settings.secret('sasl_password').sources}.",
    )


def _hung_up(
    error: BaseException, broker: str, connection: Connection, settings: WorkerSettings
) -> Problem:
    """A broker says nothing before it hangs up, so the moment at which it did so has to tell.

    A proxy whose broker is still starting hangs up as well, so all of these may pass.
    """
    uses_tls, alert = "SSL" in settings.protocol, getattr(error, "reason", None) or ""
    if connection.was_greeted:
        remedy = (
            "Look for the reason in the broker's log."
            if settings.mechanism
            else "If it wants a login, set --sasl-mechanism and --sasl-username."
        )
        return Problem("bad login", f"{broker} answers, then hangs up. {remedy}", may_pass=True)
    # In TLS 1.3, a client learns only after the handshake that its certificate was refused.
    if uses_tls and (connection.was_opened or "CERTIFICATE" in alert or "UNKNOWN_CA" in alert):
        fact = "refuses the" if settings.ssl_cert_file else "seems to want a"
        return Problem(
            "bad certificate",
            f"{broker} {fact} client certificate."
            " Give one that it trusts in --ssl-cert-file and --ssl-key-file.",
            may_pass=True,
        )
    other = settings.protocol.replace(*("SSL", "PLAINTEXT") if uses_tls else ("PLAINTEXT", "SSL"))
    return Problem(
        "wrong protocol",
        f"{broker} does not speak Kafka {'over' if uses_tls else 'without'} TLS."
        f" Check the port, or set --security-protocol {other}.",
        may_pass=True,
    )


def _why(error: BaseException) -> str:
    if isinstance(error, socket.gaierror | UnicodeError):
        return "no such host"
    if isinstance(error, OverflowError):
        return "no such port"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "no answer in time" if isinstance(error, TimeoutError) else "no connection"


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
