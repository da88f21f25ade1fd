"""The connection to a schema registry, and what its failures mean."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from typing import Any, Final

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError
from httpx2 import HTTPError, InvalidURL, TimeoutException

from tactful.errors import UsageError
from tactful.events.codecs import CodecSettings
from tactful.events.outcomes import RegistryError, UnreadableError
from tactful.secrets import Secret

# Three tries of five seconds outlast a restart behind a load balancer, and little more.
_PATIENCE: Final = {"timeout": 5, "max.retries": 2, "retries.wait.ms": 500}
_NOT_FOUND_CODES: Final = range(40400, 40500)
_ADVICE: Final = {
    401: "refused the login; check --schema-registry-username and its password",
    403: "does not give this user the right to do that",
    404: "does not answer as a schema registry; check the URL's path",
    409: "holds a schema for the output topic that the verdict's is not compatible with",
}


class Registry:
    """A client that has reached its registry once."""

    def __init__(self, settings: CodecSettings) -> None:
        self._url = settings.schema_registry
        self.client = _open_client(settings)
        with self.asking("for its schema types"):
            self.client.get_schema_types()

    @contextmanager
    def asking(self, question: str, *, may_be_unknown: bool = False) -> Iterator[None]:
        """Turns the client's errors into RegistryError, or for an unknown schema into a reject."""
        try:
            yield
        except SchemaRegistryError as error:
            # A proxy with no registry behind it may say 404 too, but not with the registry's code.
            if may_be_unknown and error.error_code in _NOT_FOUND_CODES:
                detail = f"the registry knows nothing when asked {question}"
                raise UnreadableError("unknown_schema", detail) from None
            status = error.http_status_code
            problem = f"{_ADVICE.get(status, 'failed')} (HTTP {status})"
            raise self.error(question, problem) from None
        except TimeoutException:
            raise self.error(question, "did not answer in time") from None
        except (HTTPError, InvalidURL, ssl.SSLError) as error:
            advice = "; see --schema-registry-ca-file" * ("CERTIFICATE_VERIFY" in str(error))
            raise self.error(question, f"could not be reached: {error}{advice}") from None
        except JSONDecodeError:
            raise self.error(question, _ADVICE[404]) from None

    def error(self, question: str, problem: str) -> RegistryError:
        return RegistryError(f"the schema registry at {self._url}, asked {question}, {problem}")


def _open_client(settings: CodecSettings) -> SchemaRegistryClient:
    config: dict[str, Any] = {"url": settings.schema_registry, **_PATIENCE}
    password = Secret("schema_registry_password", settings.schema_registry_password_file)
    if settings.schema_registry_username:
        config["basic.auth.user.info"] = f"{settings.schema_registry_username}:{password.read()}"
    elif password:
        raise UsageError(f"{password.sources} needs --schema-registry-username")
    if settings.schema_registry_ca_file:
        config["ssl.ca.location"] = str(settings.schema_registry_ca_file)
    try:
        client = SchemaRegistryClient(config)
    except OSError as error:
        cause = "the file holds no PEM certificate" if isinstance(error, ssl.SSLError) else None
        raise UsageError(f"--schema-registry-ca-file: {cause or error.strerror}") from None
    # Private: the client takes no TLS context. The tests of TLS fail if this attribute moves.
    _adjust_tls(client._rest_client.verify, settings)
    return client


def _adjust_tls(context: ssl.SSLContext, settings: CodecSettings) -> None:
    """Trust what the Kafka connection would, on every Python. Chain and host name still count."""
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # 3.13 would refuse many private authorities.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not settings.schema_registry_ca_file:
        context.load_default_certs()
    if certificate := settings.schema_registry_cert_file or settings.schema_registry_key_file:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, settings.schema_registry_key_file, password="")
        except OSError:
            raise UsageError(
                "--schema-registry-cert-file and --schema-registry-key-file must be"
                " a readable PEM certificate and its own unencrypted key"
            ) from None
