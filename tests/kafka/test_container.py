"""The path that a machine with Docker takes, up to the engine's own API, which is a mock."""

from unittest.mock import MagicMock

import docker
from testcontainers.core.config import testcontainers_config

from tests.kafka import cluster
from tests.kafka.waiting import free_port


def test_the_container_advertises_the_loopback_port_that_it_publishes(monkeypatch):
    client = docker.DockerClient(f"tcp://127.0.0.1:{free_port()}", version="1.44")
    engine = client.api = MagicMock(_version="1.44", base_url=client.api.base_url)
    engine.inspect_image.return_value = engine.inspect_container.return_value = {"Id": "kafka"}
    monkeypatch.setattr(docker, "from_env", lambda **_: client)
    monkeypatch.setattr(testcontainers_config, "ryuk_disabled", True)
    monkeypatch.setattr(cluster, "_listed_brokers", lambda address: {0: address})

    with cluster.any_cluster() as started:
        engine.start.assert_called_once_with("kafka")
    engine.remove_container.assert_called_once()

    asked, port = engine.create_container.call_args.kwargs, started.brokers.partition(":")[2]
    assert asked["image"].endswith(cluster.IMAGE)
    assert asked["host_config"]["PortBindings"] == {
        f"{port}/tcp": [{"HostIp": "127.0.0.1", "HostPort": port}]
    }
    assert asked["environment"]["KAFKA_ADVERTISED_LISTENERS"] == f"PLAINTEXT://127.0.0.1:{port}"
    assert f"PLAINTEXT://:{port}," in asked["environment"]["KAFKA_LISTENERS"]
