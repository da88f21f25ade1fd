"""The manifests, as kustomize builds them."""

import shutil
from pathlib import PurePosixPath

import kubernetes_validate
import pytest
import yaml

from tactful.models.policy.file import Policy
from tactful.server.settings import ServerSettings
from tactful.worker.settings import WorkerSettings
from tests.deploy.tools import DEPLOY, longest_stop, run_tool, settings_from

KEDA_KINDS = {"ScaledObject", "TriggerAuthentication"}


class Built:
    """A kustomization's objects, and its one container's settings as tactful would read them."""

    def __init__(self, folder):
        self.objects = list(yaml.safe_load_all(run_tool("kustomize", "build", folder)))
        self.deployment = self.find("Deployment")
        self.pod = self.deployment["spec"]["template"]["spec"]
        (self.container,) = self.pod["containers"]
        (source,) = self.container["envFrom"]
        self.variables = self.find("ConfigMap", source["configMapRef"]["name"])["data"]
        self.own_variables = {one["name"]: one.get("value") for one in self.container["env"]}
        self.serves = self.container.get("args") == ["serve"]
        self.settings = settings_from(
            self.variables, ServerSettings if self.serves else WorkerSettings
        )

    def find(self, kind, name=None):
        found = (one for one in self.objects if one["kind"] == kind)
        return next((one for one in found if name in (None, one["metadata"]["name"])), {})

    def volume_of(self, variable):
        """The volume with the variable's file. It must be mounted whole, or it is never updated."""
        folder = str(PurePosixPath(self.own_variables[variable]).parent)
        (mount,) = (one for one in self.container["volumeMounts"] if one["mountPath"] == folder)
        assert mount["readOnly"] and "subPath" not in mount
        (volume,) = (one for one in self.pod["volumes"] if one["name"] == mount["name"])
        return volume


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path_factory.mktemp("manifests") / "all")
    built = {"workers": Built(folder), "server": Built(folder / "server")}
    path, components = folder / "kustomization.yaml", {"components": ["gpu", "policy", "sasl"]}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | components))
    return built | {"every component": Built(folder)}


@pytest.fixture(params=["workers", "every component", "server"])
def built(request, variants):
    return variants[request.param]


@pytest.mark.parametrize("version", ["1.30", "1.36"])
def test_objects_fit_the_strict_kubernetes_schemas(built, version):
    for one in built.objects:
        if one["kind"] not in KEDA_KINDS:
            kubernetes_validate.validate(one, version, strict=True)


def test_the_pod_is_locked_down_and_limited(built):
    assert built.pod["securityContext"]["runAsNonRoot"]
    assert built.container["securityContext"] == {
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
    }
    limits = built.container["resources"]["limits"]
    assert {"cpu", "memory"} <= limits.keys()
    assert built.container["image"].endswith(
        "/tactful:cuda" if "nvidia.com/gpu" in limits else "/tactful:cpu"
    )


def test_probes_reach_the_process(built):
    container, prefix = built.container, "" if built.serves else "metrics_"
    host, port = (getattr(built.settings, prefix + name) for name in ("host", "port"))
    ports = {one["name"]: one["containerPort"] for one in container["ports"]}
    probes = {
        name: container[f"{name}Probe"]["httpGet"] for name in ("startup", "liveness", "readiness")
    }
    assert host == "0.0.0.0"
    assert {name: (ports[get["port"]], get["path"]) for name, get in probes.items()} == {
        "startup": (port, "/healthz"),
        "liveness": (port, "/healthz"),
        "readiness": (port, "/readyz"),
    }


def test_the_process_ends_by_itself_before_kubernetes_kills_it(built):
    pause = built.container["lifecycle"]["preStop"]["sleep"]["seconds"] if built.serves else 0
    assert built.pod["terminationGracePeriodSeconds"] > pause + longest_stop(built.settings)
    probe = built.container["livenessProbe"]
    patience = probe["periodSeconds"] * (probe["failureThreshold"] - 1)
    assert patience > built.settings.stall_timeout / 2


def test_every_variable_is_a_setting_and_every_file_is_a_secret(built):
    assert built.pod["enableServiceLinks"] is False
    for variable in built.own_variables:
        assert variable.removeprefix("TACTFUL_").lower() in type(built.settings).model_fields
        if variable.endswith("_FILE"):
            assert "secret" in built.volume_of(variable)


@pytest.mark.parametrize("name", ["every component", "server"])
def test_the_policy_can_change_under_running_pods(variants, name):
    built = variants[name]
    assert built.volume_of("TACTFUL_POLICY")["configMap"]["name"] == "tactful-policy"
    file = PurePosixPath(built.own_variables["TACTFUL_POLICY"]).name
    assert list(built.find("ConfigMap", "tactful-policy")["data"]) == [file]
    Policy.read(DEPLOY / "kubernetes/policy" / file)


def test_the_server_needs_keys_and_its_objects_select_its_pods_alone(variants):
    server = variants["server"]
    assert "TACTFUL_API_KEYS_FILE" in server.own_variables and not server.settings.no_api_keys
    labels, workers = (
        variants[name].deployment["spec"]["template"]["metadata"]["labels"]
        for name in ("server", "workers")
    )
    assert server.find("Service")["spec"]["selector"] == labels != workers
    assert server.find("PodDisruptionBudget")["spec"]["selector"]["matchLabels"] == labels
    scaled = server.find("HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]
    assert scaled["name"] == server.deployment["metadata"]["name"]


@pytest.mark.parametrize("name", ["workers", "every component"])
def test_keda_watches_the_group_of_the_workers(variants, name):
    built = variants[name]
    scaled, settings = built.find("ScaledObject")["spec"], built.settings
    assert scaled["scaleTargetRef"]["name"] == built.deployment["metadata"]["name"]
    assert "replicas" not in built.deployment["spec"]
    (trigger,) = scaled["triggers"]
    metadata = trigger["metadata"]
    assert all(isinstance(value, str) for value in metadata.values())
    watched = [
        built.variables[metadata[f"{name}FromEnv"]]
        for name in ("bootstrapServers", "topic", "consumerGroup")
    ]
    assert watched == [settings.brokers, settings.input_topic, settings.group]
    assert trigger.get("authenticationRef") == built.find("TriggerAuthentication").get("metadata")
