"""Real Apache Kafka in KRaft mode, on loopback: local JVMs, or a container."""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException

from tests.kafka.client import Client
from tests.kafka.waiting import free_port, wait_for

IMAGE = "apache/kafka:4.1.1"
_POM = Path(__file__).with_name("pom.xml")
_CLUSTER_ID = "dGFjdGZ1bC10ZXN0cy0wMQ"
# Starts in a third of the CPU time. Benchmarks pass their own options.
CHEAP_JVM = ("-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")


class KafkaUnavailableError(Exception):
    """This machine cannot run Kafka. The message says why."""


def _common_properties(replicas):
    return {
        "process.roles": "broker,controller",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "auto.create.topics.enable": "false",
        "default.replication.factor": replicas,
        "min.insync.replicas": replicas // 2 + 1,
        "offsets.topic.replication.factor": replicas,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.backoff.ms": 500,
        "log.cleaner.dedupe.buffer.size": 4 * 2**20,
    }


class LocalCluster:
    """Brokers in JVMs of their own. Use it as a context manager.

    `brokers` is always a plaintext listener. `listeners` maps further names to their security
    protocols, and `address(name)` finds them. `properties` are added to server.properties,
    `format_options` to the storage tool's command (such as `--add-scram`).
    """

    def __init__(
        self, size=1, *, properties=None, listeners=None, format_options=(), jvm=CHEAP_JVM
    ):
        self._classpath = _jars() / "*"
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._ports = [{name: free_port() for name in self._protocols} for _ in range(size)]
        self._properties, self._format_options, self._jvm = properties or {}, format_options, jvm
        self._processes = {}
        self.nodes = range(size)
        self.brokers = self.address("PLAINTEXT")

    def address(self, listener):
        return ",".join(f"127.0.0.1:{ports[listener]}" for ports in self._ports)

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="tactful-kafka-"))
        try:
            for node in self.nodes:
                self._format(node)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self, *nodes):
        """Start these brokers, or all, and wait until the cluster lists them."""
        nodes = nodes or self.nodes
        for node in nodes:
            with (self._folder / f"{node}.log").open("a") as log:
                command = self._java(self._jvm, "kafka.Kafka", self._folder / f"{node}.properties")
                self._processes[node] = subprocess.Popen(command, stdout=log, stderr=log)
        for node in nodes:
            wait_for(lambda node=node: self._is_up(node), f"broker {node}", timeout=240)

    def stop(self, *nodes, how=signal.SIGKILL):
        for node in nodes or list(self._processes):
            process = self._processes.pop(node)
            process.send_signal(how)
            process.wait()

    def send_signal(self, number, node=0):
        """SIGSTOP makes a broker hang with its connections open, and SIGCONT ends that."""
        self._processes[node].send_signal(number)

    def first_segment(self, topic, node=0):
        """The file with the first records of the topic's partition 0."""
        return self._folder / str(node) / f"{topic}-0" / f"{0:020}.log"

    def _is_up(self, node):
        log = self._folder / f"{node}.log"
        assert self._processes[node].poll() is None, log.read_text()[-4000:]
        return node in _listed_brokers(f"127.0.0.1:{self._ports[node]['PLAINTEXT']}")

    def _format(self, node):
        urls = {name: f"{name}://127.0.0.1:{port}" for name, port in self._ports[node].items()}
        voters = (f"{n}@127.0.0.1:{ports['CONTROLLER']}" for n, ports in enumerate(self._ports))
        properties = _common_properties(len(self.nodes)) | {
            "node.id": node,
            "log.dirs": self._folder / str(node),
            "controller.quorum.voters": ",".join(voters),
            "listeners": ",".join(urls.values()),
            "advertised.listeners": ",".join(urls.values()),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            **self._properties,
        }
        path = self._folder / f"{node}.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        tool = ("kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", path)
        command = self._java(CHEAP_JVM, *tool, *self._format_options)
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def _java(self, options, *arguments):
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        return ["java", *options, quiet, "-cp", self._classpath, *arguments]


class ContainerCluster:
    """One plaintext broker through testcontainers. Use it as a context manager."""

    def __enter__(self):
        from testcontainers.core.container import DockerContainer

        port = free_port()
        self.brokers = f"127.0.0.1:{port}"
        properties = _common_properties(1) | {
            "node.id": 0,
            "controller.quorum.voters": "0@localhost:9093",
            "listeners": f"PLAINTEXT://:{port},CONTROLLER://localhost:9093",
            "advertised.listeners": f"PLAINTEXT://{self.brokers}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        }
        self._container = DockerContainer(IMAGE)
        # with_bind_ports takes no address, and would publish the broker to the network.
        self._container.ports[f"{port}/tcp"] = ("127.0.0.1", port)
        for name, value in properties.items():
            self._container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
        self._container.start()
        wait_for(lambda: _listed_brokers(self.brokers), "the Kafka container", timeout=240)
        return self

    def __exit__(self, *_):
        self._container.stop()


def any_cluster():
    """A container where a Docker engine answers, else a local broker."""
    import docker

    try:
        docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        try:
            return LocalCluster()
        except KafkaUnavailableError as error:
            raise KafkaUnavailableError(f"no Docker engine answers, and {error}") from None
    return ContainerCluster()


def _listed_brokers(address):
    with suppress(KafkaException):
        return Client(address).admin.list_topics(timeout=1).brokers
    return {}


def _jars():
    """The folder with Kafka's jars, which Maven fetches once into the user's cache."""
    if not shutil.which("java"):
        raise KafkaUnavailableError("a local Kafka broker needs Java 17 or later")
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    if not (version := re.search(r'version "(\d+)', banner)) or int(version[1]) < 17:
        raise KafkaUnavailableError("a local Kafka broker needs Java 17 or later")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tactful"
    cache.mkdir(parents=True, exist_ok=True)
    jars = cache / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            _download(jars)
    return jars


def _download(jars):
    if not shutil.which("mvn"):
        raise KafkaUnavailableError("fetching Kafka's jars needs Maven (mvn)")
    with tempfile.TemporaryDirectory(dir=jars.parent) as folder:
        shutil.copy(_POM, folder)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        command = ["mvn", "-B", "-q", "--strict-checksums", goal, "-DoutputDirectory=jars"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise KafkaUnavailableError(f"Maven could not fetch Kafka: {result.stdout[-500:]}")
        Path(folder, "jars").rename(jars)
