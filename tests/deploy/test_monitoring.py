"""The dashboard, rules and manual, against a Prometheus that scrapes a worker and a server."""

import json
import math
import re
import runpy
import subprocess
import sys
from string import Template

import pytest

from tactful import Moderator
from tests.deploy.stack import demo_producer, prometheus
from tests.deploy.tools import DEPLOY, ROOT, find_tool
from tests.kafka.waiting import free_port
from tests.kafka.workers import WorkerProcess
from tests.server.process import MODERATE, ServerProcess

DASHBOARD = (DEPLOY / "grafana/dashboards/tactful.json").read_text()
PANELS = {one["title"]: one for one in json.loads(DASHBOARD)["panels"] if one["type"] != "row"}
# On a CPU worker that keeps up, these can be zero at every scrape. The others must show more.
MAY_BE_ZERO = {
    *("Lag", "Lag by partition", "Age of the oldest waiting post"),
    *("GPU memory", "Rebalances and refused commits", "Expired records and rewinds"),
    *("Broken policy", "Connections and queue"),
}


@pytest.fixture(scope="module")
def worker(kafka, tmp_path_factory):
    """With the default model, fed by the compose stack's producer."""
    find_tool("prometheus")
    topics, log = kafka.create_topics(), tmp_path_factory.mktemp("worker") / "log"
    worker = WorkerProcess(
        log, brokers=kafka.brokers, threads=1, policy="community", **topics.settings()
    )
    worker.input_topic = topics.input_topic
    yield worker
    worker.kill()
    print(worker.log)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server") / "log", stand_in={}) as server:
        yield server


@pytest.fixture(scope="module")
def monitor(kafka, worker, server, tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus"), worker.port, server.port) as monitor:
        worker.wait_until_ready()
        server.wait_until_ready()
        # A counter that is first scraped above zero has no rate, so posts come after a scrape.
        worker.wait_until(lambda: monitor.now("tactful_records_total"), "the first scrape")
        server.wait_until(lambda: monitor.now("tactful_http_connections"), "the first scrape")
        assert (server.judge("hello").status, server.request(MODERATE, "{").status) == (200, 400)
        server.wait_until(lambda: monitor.now("sum(tactful_http_requests_total) == 2"), "requests")
        with demo_producer(kafka.brokers, worker.input_topic):
            worker.wait_until(lambda: monitor.now("tactful_records_total > 250"), "posts")
            yield monitor


def fill_in(query):
    jobs = {"job": "tactful", "server_job": "tactful-server"}
    return Template(query).substitute(jobs, language="en", __rate_interval="1m")


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Older Grafanas cannot read v2.
def test_the_committed_dashboard_is_current():
    render = runpy.run_path(str(DEPLOY / "grafana/dashboard.py"))["render"]
    assert render() == DASHBOARD, "run: python deploy/grafana/dashboard.py"


@pytest.mark.parametrize("title", PANELS)
def test_every_query_of_a_panel_returns_data(monitor, title):
    panel = PANELS[title]
    assert panel["targets"]
    for target in panel["targets"]:
        found = monitor.since_start(fill_in(target["expr"]))
        values = [float(value) for series in found for _, value in series["values"]]
        assert any(map(math.isfinite, values)), target["expr"]
        assert title in MAY_BE_ZERO or any(value > 0 for value in values), target["expr"]
        legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        assert all(legend <= series["metric"].keys() for series in found)


def test_the_dashboard_variables_find_their_values(monitor):
    found = {}
    for variable in json.loads(DASHBOARD)["templating"]["list"]:
        if variable["type"] == "query":
            source, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            match = {"match[]": fill_in(source)}
            found[variable["name"]] = monitor.get(f"label/{label}/values", **match)
    assert found == {
        "job": ["tactful", "tactful-server"],
        "server_job": ["tactful-server"],
        "language": sorted(Moderator.load().languages),
    }


def test_the_rules_read_series_that_are_exported(monitor):
    rules = [rule for group in monitor.get("rules")["groups"] for rule in group["rules"]]
    queries = " ".join(rule["query"] for rule in rules)
    selectors = set(re.findall(r"(?<![:\w])tactful_\w+(?:{[^}]*})?", queries))
    assert selectors
    assert [selector for selector in selectors if not monitor.now(selector)] == []
    assert [
        rule for rule in rules if rule["health"] == "err" or rule.get("state") == "firing"
    ] == []


def test_the_manual_lists_exactly_the_exported_metrics(monitor, worker, server):
    pages = worker.get("/metrics")[1] + server.get("/metrics")[1]
    exported = set(re.findall(r"^# TYPE (\w+)", pages, re.MULTILINE))
    manual = (ROOT / "docs/operations.md").read_text()
    listed = set(re.findall(r"^\| `(tactful_\w+)`", manual, re.MULTILINE))
    assert listed == {name for name in exported if not name.startswith("tactful_process_")}


def test_the_health_check_of_the_image_tells_a_ready_worker_from_none(monitor, worker):
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    _, *arguments = json.loads(
        re.search(r"^HEALTHCHECK .*? CMD (.+)$", dockerfile, re.MULTILINE)[1]
    )

    def check(port):
        environment = {"TACTFUL_METRICS_PORT": str(port)}
        return subprocess.run([sys.executable, *arguments], env=environment).returncode

    assert (check(worker.port), check(free_port())) == (0, 1)
