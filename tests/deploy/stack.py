"""The compose stack's producer and Prometheus, as local processes."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode

import yaml

from tests.deploy.tools import DEPLOY, find_tool
from tests.kafka.waiting import PATIENCE, free_port, wait_for


@contextmanager
def _running(command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def demo_producer(brokers, topic):
    return _running([sys.executable, DEPLOY / "demo_producer.py", brokers, topic])


class Prometheus:
    def __init__(self, port):
        self._port, self._started = port, time.time()

    def get(self, path, **parameters):
        with closing(HTTPConnection("127.0.0.1", self._port, PATIENCE)) as http:
            http.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
            response = http.getresponse()
            body = response.read()
        if response.status != 200:
            raise HTTPException(f"{parameters}: {response.status} {body}")
        return json.loads(body)["data"]

    def now(self, query):
        return self.get("query", query=query)["result"]

    def since_start(self, query):
        span = {"start": self._started, "end": time.time(), "step": 0.25}
        return self.get("query_range", query=query, **span)["result"]

    def is_ready(self):
        with suppress(OSError, HTTPException):
            return self.now("vector(1)")


@contextmanager
def prometheus(folder, worker_port, server_port=None):
    """On the stack's own configuration and rules, but quicker, and with targets on loopback."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    for job in config["scrape_configs"]:
        (service,) = job.pop("dns_sd_configs")[0]["names"]
        port = {"worker": worker_port, "server": server_port}[service]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}"]}] if port else []
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    port = free_port()
    flags = [
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--log.level=warn",
    ]
    with _running([find_tool("prometheus"), *flags]) as process:
        server = Prometheus(port)
        wait_for(lambda: process.poll() is not None or server.is_ready(), "Prometheus")
        assert process.poll() is None, "Prometheus exited"
        yield server
