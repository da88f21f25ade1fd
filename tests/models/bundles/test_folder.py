import json
import os
import shutil

import pytest

from tactful.errors import BundleError
from tactful.models.bundles.folder import DEFAULT_FOLDER, MANIFEST, TOKENIZER, Bundle
from tactful.models.cpus import available_cpus


@pytest.fixture
def folder(tmp_path):
    def copy(source, target):
        (os.symlink if source.endswith(".safetensors") else shutil.copy)(source, target)

    return shutil.copytree(str(DEFAULT_FOLDER), tmp_path / "model", copy_function=copy)


def edit_manifest(folder, **changes):
    path = folder / MANIFEST
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def test_the_default_model_is_under_55_mb():
    assert sum(path.stat().st_size for path in DEFAULT_FOLDER.iterdir()) < 55_000_000


@pytest.mark.parametrize(
    "change",
    [
        {"languages": {"en": {"heads": ["a"], "threshold": 0.9}}},
        {"windows": {"handicap": 0.123}},
        {"categories": {"threat": 0.123}},
        {"doubts": []},
        {"detection": Bundle.open().manifest.detection.model_dump() | {"hint_weight": 1.23}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_id_follows_what_decides_verdicts_and_nothing_else(folder, change):
    edit_manifest(folder, scores={"en-A": 1.0})
    assert Bundle.open(folder).id == Bundle.open().id
    edit_manifest(folder, **change)
    assert Bundle.open(folder).id != Bundle.open().id


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / TOKENIZER).write_text("{}"), "does not match its checksum"),
        (lambda folder: (folder / TOKENIZER).unlink(), f"lacks {TOKENIZER}"),
        (lambda folder: (folder / MANIFEST).unlink(), "not a model folder"),
        (lambda folder: (folder / MANIFEST).write_text("{"), "not valid JSON"),
        (lambda folder: edit_manifest(folder, format_version=99), "Upgrade tactful"),
        (lambda folder: edit_manifest(folder, languages={}), "languages"),
        (lambda folder: edit_manifest(folder, categories={"spam": 0.5}), "label 'spam'"),
        (lambda folder: edit_manifest(folder, heads=[{"name": "x", "labels": ["y"]}]), "no field"),
        (lambda folder: edit_manifest(folder, windows={"width": 500}), "longest_whole"),
        (
            lambda folder: edit_manifest(folder, normalizer={"profile": "social", "version": 99}),
            "normaliser version 99",
        ),
        (shutil.rmtree, "no model folder"),
    ],
)
def test_a_broken_folder_is_refused_with_the_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(BundleError, match=message):
        Bundle.open(folder)


@pytest.mark.parametrize("model", [None, "large"])
def test_a_shipped_manifest_leaves_no_constant_to_the_code(model):
    bundle = Bundle.open(model)
    assert json.loads((bundle.folder / MANIFEST).read_bytes()) == bundle.manifest.model_dump(
        mode="json"
    )


def test_a_hub_id_is_fetched_at_one_revision(folder, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: folder / MANIFEST)
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download",
        lambda name, revision: asked.append((name, revision)) or folder,
    )
    assert Bundle.open("some-team/moderation@v2").id == Bundle.open().id
    assert asked == [("some-team/moderation", folder.name)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_threads_follow_the_containers_limit(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert available_cpus(tmp_path) == expected
