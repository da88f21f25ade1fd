"""TLS settings from PEM files. The peer's certificate and host name are always verified."""

import ssl
from pathlib import Path

from tactful.errors import UsageError
from tactful.secrets import Secret


def trusting(ca_file: Path | None, flag: str) -> ssl.SSLContext:
    """A context that trusts the authorities in the file alone, or without one the system's."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise UsageError(f"{flag}: the file holds no PEM certificate") from None
    except OSError as error:
        raise UsageError(f"{flag}: {error.strerror}") from None
    # Python 3.13 turns both on. The first refuses authorities that Kafka's own clients accept, such
    # as one from `openssl req -x509`. The second lets an intermediate authority be the one trusted.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def present(
    context: ssl.SSLContext, cert_file: Path, key_file: Path | None, password: Secret
) -> None:
    """Make the context show a client certificate."""
    try:
        # Without a function to call, OpenSSL would ask for the password on the terminal.
        context.load_cert_chain(cert_file, key_file, password.read)
    except ssl.SSLError:
        raise UsageError(
            "--ssl-cert-file and --ssl-key-file must be a PEM certificate and its own key,"
            f" and {password.sources} must open the key if it is encrypted"
        ) from None
    except OSError as error:
        raise UsageError(f"--ssl-cert-file or --ssl-key-file: {error.strerror}") from None
