"""The doctor's word on the model and the GPU. Its word on Kafka is tested on the secured broker."""

import shutil

import pytest

from tactful.models.bundles.folder import DEFAULT_FOLDER, TOKENIZER
from tests.kafka.waiting import free_port


@pytest.fixture
def findings(tactful):
    """What follows the first line, which is about a broker that is not there."""

    def run(**settings):
        result = tactful("doctor", brokers=f"127.0.0.1:{free_port()}", threads=1, **settings)
        first, *rest = result.out.splitlines()
        assert result.code == 1
        assert first.startswith("FAIL unreachable broker: ")
        return rest

    return run


def test_the_default_model_passes(findings):
    [line] = findings(device="cpu")
    assert line.startswith("ok   model ")


def test_a_damaged_model_folder_is_named(findings, tmp_path):
    folder = shutil.copytree(DEFAULT_FOLDER, tmp_path / "model")
    (folder / TOKENIZER).write_text("{}")
    [line] = findings(model=folder, device="cpu")
    assert line.startswith(f"FAIL broken model: {folder / TOKENIZER} does not match")
    assert "Copy the whole model folder again" in line


def test_a_missing_gpu_is_told_from_a_broken_model(start_command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = start_command("doctor", brokers=f"127.0.0.1:{free_port()}", device="cuda").finish()
    _, model, gpu = result.out.splitlines()
    assert model.startswith("ok   model ")
    assert gpu.startswith("FAIL missing GPU: ")
    assert "--device cpu" in gpu
