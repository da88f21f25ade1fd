"""How every Kafka client of tactful reaches the cluster, and who it says it is."""

import ssl
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    StringConstraints,
    field_validator,
    model_validator,
)

from tactful.secrets import Secret
from tactful.worker.security import tls

SecurityProtocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]

_ADDRESS = r"\s*(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?\s*"


class ConnectionSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    brokers: str = Field(
        default="localhost:9092",
        pattern=rf"^{_ADDRESS}(,{_ADDRESS})*$",
        description="HOST:PORT of one or more brokers, separated by commas",
    )
    security_protocol: SecurityProtocol | None = Field(
        default=None,
        description="default: SASL_SSL with a login, else SSL with a certificate, else PLAINTEXT",
    )
    ssl_ca_file: Path | None = Field(
        default=None, description="PEM authorities that sign the brokers (default: the system's)"
    )
    ssl_cert_file: Path | None = Field(
        default=None, description="PEM client certificate, for mutual TLS"
    )
    ssl_key_file: Path | None = Field(
        default=None, description="its PEM key (default: in the certificate's file)"
    )
    ssl_key_password_file: Path | None = Field(
        default=None, description="file with the key's password; or set TACTFUL_SSL_KEY_PASSWORD"
    )
    sasl_mechanism: Mechanism | None = Field(
        default=None, description="how to log in; a token or a token URL implies OAUTHBEARER"
    )
    sasl_username: str | None = Field(default=None, description="user for PLAIN and SCRAM")
    sasl_password_file: Path | None = Field(
        default=None, description="file with the user's password; or set TACTFUL_SASL_PASSWORD"
    )
    oauth_token_file: Path | None = Field(
        default=None, description="file with a token, read at each login; or TACTFUL_OAUTH_TOKEN"
    )
    oauth_endpoint: HttpUrl | None = Field(
        default=None, description="token URL, for the client-credentials flow"
    )
    oauth_client_id: str | None = Field(default=None, description="client id for that flow")
    oauth_client_secret_file: Path | None = Field(
        default=None, description="file with its secret; or set TACTFUL_OAUTH_CLIENT_SECRET"
    )
    oauth_scope: str | None = Field(default=None, description="scopes to ask for, with spaces")
    oauth_audience: str | None = Field(
        default=None, description="audience to ask for, which Auth0 needs"
    )
    oauth_ca_file: Path | None = Field(
        default=None, description="PEM authorities that sign the token URL (default: the system's)"
    )
    oauth_extension: list[Annotated[str, StringConstraints(pattern=r"^[A-Za-z]+=[ -~]+$")]] = Field(
        default=[], description="NAME=VALUE to send to the brokers with the token; repeatable"
    )

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.brokers.split(",")]

    @property
    def protocol(self) -> SecurityProtocol:
        """A login goes over TLS unless the user names SASL_PLAINTEXT."""
        if self.security_protocol:
            return self.security_protocol
        return "SASL_SSL" if self.mechanism else "SSL" if self._given("ssl_") else "PLAINTEXT"

    @property
    def mechanism(self) -> Mechanism | None:
        return self.sasl_mechanism or ("OAUTHBEARER" if self._given("oauth_") else None)

    def secret(self, name: str) -> Secret:
        return Secret(name, getattr(self, f"{name}_file"))

    def client_options(self) -> dict[str, Any]:
        """The keyword arguments that aiokafka's consumer, producer and admin clients share."""
        return {
            "bootstrap_servers": self.addresses,
            "metadata_max_age_ms": 30_000,
            # Azure drops a connection that is idle for 240 s, and tells neither end.
            "connections_max_idle_ms": 100_000,
            **self.connection_options(),
        }

    def connection_options(self) -> dict[str, Any]:
        """The same for a connection to one broker. They hold no secret."""
        # aiokafka is slow to import; --help is not.
        from tactful.worker.patches.apply import apply_patches

        apply_patches()
        return {
            "client_id": "tactful",
            "security_protocol": self.protocol,
            "ssl_context": self._ssl_context(),
            **self._login_options(),
        }

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.upper() if isinstance(value, str) else value

    @field_validator("oauth_extension", mode="before")
    @classmethod
    def _split_extensions(cls, value: object) -> object:
        return [item.strip() for item in value.split(",")] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        """A setting that would be ignored is refused: its user believes that it protects them."""
        if self.mechanism is None and (self._given("sasl_") or "SASL" in self.protocol):
            raise ValueError(
                "a login needs --sasl-mechanism: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
            )
        if self.mechanism and "SASL" not in self.protocol:
            raise ValueError(f"--security-protocol {self.protocol} has no login; use SASL_SSL")
        if self._given("ssl_") and "SSL" not in self.protocol:
            raise ValueError(f"--security-protocol {self.protocol} would ignore the --ssl- flags")
        if self._given("ssl_key") and not self.ssl_cert_file:
            raise ValueError("a client key needs its certificate: give --ssl-cert-file")
        self._ssl_context()
        if self.mechanism == "OAUTHBEARER":
            self._check_oauth()
        elif self.mechanism:
            self._check_password()
        return self

    def _check_password(self) -> None:
        if self._given("oauth_"):
            raise ValueError(f"--sasl-mechanism {self.mechanism} would ignore the --oauth- flags")
        if not self.sasl_username:
            raise ValueError(f"--sasl-mechanism {self.mechanism} needs --sasl-username")
        self.secret("sasl_password").read()

    def _check_oauth(self) -> None:
        if self._given("sasl_username", "sasl_password"):
            raise ValueError("OAUTHBEARER takes no SASL user or password; see --oauth-client-id")
        token, url = self.secret("oauth_token"), self.oauth_endpoint
        flow = "oauth_endpoint", "oauth_client", "oauth_scope", "oauth_audience", "oauth_ca"
        if token and not self._given(*flow):
            token.read()
            return
        if token or not (url and self.oauth_client_id):
            raise ValueError(
                f"OAUTHBEARER needs either a token ({token.sources}),"
                " or --oauth-endpoint with --oauth-client-id"
            )
        if url.username or url.password:
            raise ValueError("--oauth-endpoint must hold no user or password")
        if url.scheme == "http" and self.protocol != "SASL_PLAINTEXT" and not _is_loopback(url):
            raise ValueError("--oauth-endpoint would send the secret unencrypted; use https")
        self.secret("oauth_client_secret").read()
        tls.trusting(self.oauth_ca_file, "--oauth-ca-file")

    def _given(self, *prefixes: str) -> bool:
        """Whether any setting or secret whose name starts in one of these ways is set."""
        return any(
            self.secret(name.removesuffix("_file"))
            if name.endswith(("password_file", "secret_file", "token_file"))
            else getattr(self, name)
            for name in ConnectionSettings.model_fields
            if name.startswith(prefixes)
        )

    def _login_options(self) -> dict[str, Any]:
        if self.mechanism is None:
            return {}
        if self.mechanism == "OAUTHBEARER":
            from tactful.worker.security.oauth import Tokens  # The others need no HTTP client.

            return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": Tokens(self)}
        return {
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.secret("sasl_password"),
        }

    def _ssl_context(self) -> ssl.SSLContext | None:
        if "SSL" not in self.protocol:
            return None
        context = tls.trusting(self.ssl_ca_file, "--ssl-ca-file")
        if self.ssl_cert_file:
            password = self.secret("ssl_key_password")
            tls.present(context, self.ssl_cert_file, self.ssl_key_file, password)
        return context


def _is_loopback(url: HttpUrl) -> bool:
    try:
        return ip_address((url.host or "").strip("[]")).is_loopback
    except ValueError:
        return url.host == "localhost"
