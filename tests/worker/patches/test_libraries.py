"""The patches were written against this very code. When it changes, check them against it.

To accept a change: python -m tests.worker.patches.test_libraries
"""

import hashlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tactful.worker
from tactful.worker import patches

REVIEWED = Path(__file__).with_name("reviewed.json")


def digest(name):
    source = inspect.getsource(pkgutil.resolve_name(name))
    return hashlib.sha256(source.encode()).hexdigest()[:12]


@pytest.mark.parametrize(
    "patch", [one.name for one in pkgutil.iter_modules(patches.__path__) if one.name != "apply"]
)
def test_the_code_that_a_patch_relies_on_is_as_it_was_reviewed(patch):
    reviewed = json.loads(REVIEWED.read_text())[patch]
    assert {name: digest(name) for name in reviewed} == reviewed


IMPORT_ALL = """
import importlib, pkgutil, sys
import aiokafka, faust.transport.drivers.aiokafka

def state():
    modules = [one for name, one in sys.modules.items() if name.startswith("aiokafka")]
    values = [value for module in modules for value in vars(module).values()]
    owners = modules + [value for value in values if isinstance(value, type)]
    found = {(id(one), name): id(value) for one in owners for name, value in vars(one).items()}
    return found | aiokafka.errors.kafka_errors

before = state()
import tactful.worker
for module in pkgutil.walk_packages(tactful.worker.__path__, "tactful.worker."):
    importlib.import_module(module.name)
print(before.items() <= state().items())
tactful.worker.patches.apply.apply_patches()
print(before.items() <= state().items())
"""


def test_only_the_explicit_call_changes_aiokafka():
    result = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert result.stdout.split() == ["True", "False"], result.stderr


def test_no_other_module_reaches_for_a_private_name():
    private = re.compile(
        r"(?<!\bself)(?<!\bcls)(?<!\bos)\._[a-z]|^from (aiokafka|faust)\S* import.* _", re.M
    )
    folder = Path(tactful.worker.__file__).parent
    others = [path for path in folder.rglob("*.py") if path.parent.name != "patches"]
    assert len(others) > 20
    assert [path.name for path in others if private.search(path.read_text())] == []


if __name__ == "__main__":
    old = json.loads(REVIEWED.read_text())
    new = {patch: {name: digest(name) for name in names} for patch, names in old.items()}
    REVIEWED.write_text(json.dumps(new, indent=2) + "\n")
