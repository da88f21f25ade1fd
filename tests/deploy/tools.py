"""The programs that check the deployment files, and those files as the programs read them."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tactful.runtime.supervisor import EXIT_SECONDS
from tactful.worker.settings import WorkerSettings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def find_tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; see .ci/install-tools")


def run_tool(name, *arguments):
    """Its standard output. It must succeed with no variable set."""
    environment = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ}
    result = subprocess.run(
        [find_tool(name), *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@cache
def compose_services(*overrides):
    files = [f"--file={name}" for name in ("docker-compose.yml", *overrides)]
    output = run_tool(
        "docker-compose", *files, f"--env-file={os.devnull}", "config", "--format=json"
    )
    return json.loads(output)["services"]


def settings_from(environment, kind=WorkerSettings):
    """What a process makes of these variables. Unlike one, it refuses any that it does not know."""
    return kind(
        **{name.removeprefix("TACTFUL_").lower(): value for name, value in environment.items()}
    )


def longest_stop(settings):
    """When the supervisor of several processes kills them. One alone ends sooner."""
    return settings.shutdown_timeout + EXIT_SECONDS
