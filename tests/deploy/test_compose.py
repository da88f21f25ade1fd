"""The compose files, as docker-compose resolves them. Nothing here needs a Docker engine."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tactful.server.settings import ServerSettings
from tactful.worker.settings import WorkerSettings
from tests.deploy.tools import DEPLOY, compose_services, longest_stop, settings_from
from tests.kafka.cluster import IMAGE


@pytest.fixture(params=[(), ("docker-compose.gpu.yml",)], ids=["cpu", "gpu"])
def services(request):
    return compose_services(*request.param)


def mounted(service, path):
    """The file in the repository that a container sees at this path."""
    (found,) = (
        Path(volume["source"], Path(path).relative_to(volume["target"]))
        for volume in service["volumes"]
        if Path(path).is_relative_to(volume["target"])
    )
    return found


def test_every_published_port_is_on_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


def test_every_mounted_file_exists_and_is_read_only(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    binds = [volume for volume in volumes if volume["type"] == "bind"]
    assert binds
    assert [one for one in binds if not (Path(one["source"]).exists() and one["read_only"])] == []


def test_each_image_is_a_non_root_target_of_the_dockerfile(services):
    for name in ("worker", "server", "producer"):
        build = services[name]["build"]
        stages = Path(build["context"], build["dockerfile"]).read_text().split("\nFROM ")
        (stage,) = (one for one in stages if re.match(rf"\S+ AS {build['target']}\n", one))
        assert re.findall(r"^USER (\d+)", stage, re.MULTILINE) == ["10001"]


def test_the_gpu_variant_gives_the_cuda_image_a_gpu():
    worker = compose_services("docker-compose.gpu.yml")["worker"]
    assert worker["build"]["target"] == "cuda"
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_clients_get_addresses_that_they_can_reach(services):
    kafka, settings = services["kafka"], settings_from(services["worker"]["environment"])
    listening, advertised = (
        dict(listener.split("://") for listener in kafka["environment"][name].split(","))
        for name in ("KAFKA_LISTENERS", "KAFKA_ADVERTISED_LISTENERS")
    )
    (port,) = kafka["ports"]
    assert kafka["image"] == IMAGE
    assert settings.brokers == advertised["CONTAINERS"] == f"kafka{listening['CONTAINERS']}"
    assert advertised["HOST"] == f"{port['host_ip']}:{port['published']}"
    assert listening["HOST"] == f":{port['target']}"
    assert services["producer"]["entrypoint"][-2:] == [settings.brokers, settings.input_topic]


def test_the_server_is_published_and_scraped_where_it_listens(services):
    server = services["server"]
    settings = settings_from(server["environment"], ServerSettings)
    assert (server["command"], settings.host, settings.no_api_keys) == (["serve"], "0.0.0.0", True)
    assert [port["target"] for port in server["ports"]] == [settings.port]
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    targets = [target for job in config["scrape_configs"] for target in job["dns_sd_configs"]]
    assert [one["port"] for one in targets if one["names"] == ["server"]] == [settings.port]


def test_no_health_check_is_turned_off(services):
    """Before Compose 5.0.2, `up --wait` fails on a service whose check is off."""
    checks = [service["healthcheck"] for service in services.values() if "healthcheck" in service]
    assert [one for one in checks if one.get("disable") or one["test"] == ["NONE"]] == []
    assert "healthcheck" in services["producer"], "the image's own check would never pass"


@pytest.mark.parametrize(("name", "kind"), [("worker", WorkerSettings), ("server", ServerSettings)])
def test_there_is_time_to_stop(services, name, kind):
    grace = float(services[name]["stop_grace_period"].removesuffix("s"))
    assert grace > longest_stop(settings_from(services[name]["environment"], kind))


def test_grafana_finds_its_dashboard_and_prometheus_and_prometheus_the_worker(services):
    grafana, prometheus = services["grafana"], services["prometheus"]
    provider, source = (
        yaml.safe_load(mounted(grafana, f"/etc/grafana/provisioning/{path}").read_text())[key][0]
        for path, key in [
            ("dashboards/tactful.yml", "providers"),
            ("datasources/prometheus.yml", "datasources"),
        ]
    )
    home = mounted(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home == DEPLOY / "grafana/dashboards/tactful.json"
    assert home.parent == mounted(grafana, provider["options"]["path"])
    assert urlsplit(source["url"]).netloc == f"prometheus:{prometheus['ports'][0]['target']}"

    config = yaml.safe_load(mounted(prometheus, "/etc/prometheus/prometheus.yml").read_text())
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]
    assert mounted(prometheus, f"/etc/prometheus/{config['rule_files'][0]}").is_file()
    (target,) = config["scrape_configs"][0]["dns_sd_configs"]
    settings = settings_from(services[target["names"][0]]["environment"])
    assert (settings.metrics_host, settings.metrics_port) == ("0.0.0.0", target["port"])
