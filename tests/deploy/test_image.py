"""The image's health check against a real server. test_monitoring.py has it against a worker."""

import json
import re
import subprocess
import sys

from tests.deploy.tools import DEPLOY
from tests.server.process import ServerProcess


def test_the_health_check_follows_a_server(tmp_path):
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    *_, script = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", dockerfile, re.MULTILINE)[1])
    gate = tmp_path / "gate"
    with ServerProcess(tmp_path / "log", stand_in={"loading_gate": str(gate)}) as server:
        # In a container, the command is process 1.
        check = [sys.executable, "-c", script.replace("/proc/1/", f"{tmp_path}/")]
        (tmp_path / "cmdline").write_bytes(b"/sbin/docker-init\0--\0tactful\0serve\0")
        port = {"TACTFUL_PORT": str(server.port)}
        server.wait_until(lambda: server.get("/healthz")[0] == 200, "the port")
        assert subprocess.run(check, env=port).returncode == 1
        gate.touch()
        server.wait_until_ready()
        assert subprocess.run(check, env=port).returncode == 0
