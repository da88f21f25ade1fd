"""One real broker with a listener for each way to connect, and a token endpoint beside it."""

import base64
import json
import ssl
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

import trustme
from confluent_kafka import admin
from cryptography.hazmat.primitives import serialization

from tests.kafka.client import Client
from tests.kafka.cluster import LocalCluster
from tests.kafka.fixtures import or_skip
from tests.kafka.waiting import PATIENCE, free_port

# Every secret holds the marker, so that one search finds any leak.
MARKER = "zq7marker"
PASSWORD = f"{MARKER}-p,a=s:s+w%rd"
USER = "moderator"
SESSION_SECONDS = 3

_LISTENERS = {
    **dict.fromkeys(["TLS", "MUTUAL", "EXPIRED", "MISNAMED"], "SSL"),
    **dict.fromkeys(["LOGIN", "BRIEF"], "SASL_SSL"),
    "BARE": "SASL_PLAINTEXT",
    "ASTRAY": "PLAINTEXT",
}
_SECURITY = "org.apache.kafka.common.security"
_JAAS = {
    "PLAIN": f'{_SECURITY}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
    "SCRAM-SHA-256": f"{_SECURITY}.scram.ScramLoginModule required;",
    "SCRAM-SHA-512": f"{_SECURITY}.scram.ScramLoginModule required;",
    # Kafka's own validator for tests: it checks a token's claims, and takes no signature.
    "OAUTHBEARER": f"{_SECURITY}.oauthbearer.OAuthBearerLoginModule required"
    ' unsecuredLoginStringClaim_sub="broker";',
}


class Certificates:
    """An authority, and PEM files that it has signed."""

    def __init__(self, folder):
        self._folder, self.authority = folder, trustme.CA()
        self.ca = folder / "ca.pem"
        self.authority.cert_pem.write_to_path(self.ca)

    def issue(self, name, host="127.0.0.1", password=None, **options):
        """A file with a key and its certificate."""
        leaf = self.authority.issue_cert(host, common_name=name, **options)
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
        lock = password and serialization.BestAvailableEncryption(password.encode())
        formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        pem = key.private_bytes(*formats, lock or serialization.NoEncryption())
        path = self._folder / f"{name}.pem"
        path.write_bytes(pem + leaf.cert_chain_pems[0].bytes())
        return path


class SecuredKafka(Client):
    """A superuser's client. `USER` has only the rights that `allow` gives."""

    def __init__(self, cluster, certificates):
        super().__init__(cluster.brokers)
        self.address, self.certificates = cluster.address, certificates

    def set_password(self, user, password, mechanism="SCRAM_SHA_512"):
        info = admin.ScramCredentialInfo(admin.ScramMechanism[mechanism], 4096)
        change = admin.UserScramCredentialUpsertion(user, info, password.encode())
        self.admin.alter_user_scram_credentials([change])[user].result(PATIENCE)

    def allow(self, rights, user=USER):
        """`rights` are (kind, name, operation). A name that ends in * is a prefix."""
        bindings = [
            admin.AclBinding(
                *(kind, name.rstrip("*"), "PREFIXED" if name.endswith("*") else "LITERAL"),
                *(f"User:{user}", "*", operation, "ALLOW"),
            )
            for kind, name, operation in rights
        ]
        for created in self.admin.create_acls(bindings).values():
            created.result(PATIENCE)
        self.settle()


def worker_rights(topics):
    return [
        ("TOPIC", topics.input_topic, "READ"),
        ("TOPIC", topics.output_topic, "WRITE"),
        ("TOPIC", topics.dead_letter_topic, "WRITE"),
        ("GROUP", topics.group, "READ"),
    ]


@contextmanager
def secured_kafka(folder):
    certificates = Certificates(folder)
    past = {"not_before": datetime(2020, 1, 1, tzinfo=UTC), "not_after": datetime(2021, 1, 1)}
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "socket.request.max.bytes": 1_046_528,  # As Azure Event Hubs has it.
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates.issue("broker"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca,
        "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
        "sasl.enabled.mechanisms": ",".join(_JAAS),
        "connection.failed.authentication.delay.ms": 0,
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.expired.ssl.keystore.location": certificates.issue("old", **past),
        "listener.name.misnamed.ssl.keystore.location": certificates.issue("far", "far.example"),
        "listener.name.bare.sasl.enabled.mechanisms": "PLAIN",
    }
    for mechanism, jaas in _JAAS.items():
        for listener in ("login", "brief", "bare"):
            properties[f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"] = jaas
        session = f"listener.name.brief.{mechanism.lower()}.connections.max.reauth.ms"
        properties[session] = SESSION_SECONDS * 1000
    cluster = or_skip(LocalCluster, properties=properties, listeners=_LISTENERS)
    addresses = {name: cluster.address(name) for name in ("PLAINTEXT", *_LISTENERS)}
    addresses["ASTRAY"] = f"127.0.0.1:{free_port()}"
    properties["advertised.listeners"] = ",".join(map("://".join, addresses.items()))
    with cluster:
        kafka = SecuredKafka(cluster, certificates)
        for mechanism in ("SCRAM_SHA_256", "SCRAM_SHA_512"):
            kafka.set_password(USER, PASSWORD, mechanism)
        kafka.settle()
        yield kafka


def token(seconds=3600):
    """An unsigned JWT for `USER`. Its first part is always `TOKEN_MARKER`."""
    claims = {"sub": USER, "iat": time.time() - 7200, "exp": time.time() + seconds}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


TOKEN_MARKER = token().partition(".")[0]


def assert_no_secret(text):
    basic = base64.b64encode(f"{USER}:{MARKER}".encode()).decode()[:20]
    assert not [secret for secret in (MARKER, TOKEN_MARKER, basic) if secret in text]


class TokenEndpoint(ThreadingHTTPServer):
    """The client-credentials flow on loopback. Set `answer` to (status, body) to break it."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _TokenHandler)
        self.forms, self.lifetime, self.answer = [], 3600, None
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}/token"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def handle_error(self, *_):
        """A client may hang up after the handshake."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _TokenHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.forms.append(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if server.answer:
            status, body = server.answer
        elif [unquote(part) for part in basic.split(":")] == [USER, PASSWORD]:
            grant = {"access_token": token(server.lifetime), "expires_in": server.lifetime}
            status, body = 200, json.dumps(grant)
        else:
            status, body = 401, json.dumps({"error": "invalid_client", "got": basic})
        self.send_response(status)
        self.send_header("Location", server.url)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
