"""Private authorities verify alike on every Python. 3.13 is the one whose defaults differ."""

import shutil
import socket
import ssl
import subprocess

import pytest
import trustme

from tactful.worker.security import tls
from tests.worker.security.secured import TokenEndpoint


def shake_hands(certificate, ca_file, host="127.0.0.1"):
    context = tls.trusting(ca_file, "--ssl-ca-file")
    with (
        TokenEndpoint(certificate) as server,
        socket.create_connection(server.server_address) as plain,
    ):
        context.wrap_socket(plain, server_hostname=host).close()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_an_authority_made_as_in_kafkas_manual_is_trusted_for_its_hosts_alone(tmp_path):
    key = "-newkey rsa:2048 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        f"req -x509 {key} -subj /CN=authority -keyout ca.key -out ca.pem",
        f"req -x509 {key} -subj /CN=stranger -keyout other.key -out other.pem",
        f"req {key} -subj /CN=broker -keyout key.pem -out request",
        "x509 -req -in request -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out leaf.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    broker = tmp_path / "broker.pem"
    broker.write_text((tmp_path / "key.pem").read_text() + (tmp_path / "leaf.pem").read_text())

    shake_hands(broker, tmp_path / "ca.pem")
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        shake_hands(broker, tmp_path / "ca.pem", host="far.example")
    with pytest.raises(ssl.SSLCertVerificationError, match="issuer"):
        shake_hands(broker, tmp_path / "other.pem")


def test_an_intermediate_authority_can_be_the_one_trusted(tmp_path):
    intermediate = trustme.CA().create_child_ca()
    intermediate.cert_pem.write_to_path(tmp_path / "ca.pem")
    leaf = intermediate.issue_cert("127.0.0.1")
    leaf.private_key_and_cert_chain_pem.write_to_path(tmp_path / "broker.pem")
    shake_hands(tmp_path / "broker.pem", tmp_path / "ca.pem")
