"""Torch is imported inside the fixtures, so that the readers' tests do without it."""

from functools import cache

import pytest


@pytest.fixture(scope="session")
def tiny():
    import torch

    from tests.models.training import tiny

    torch.set_num_threads(1)
    return tiny


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Tiny networks only lose time by sharing out their work."""
    monkeypatch.setattr("tactful.models.backends.available_cpus", lambda: 1)


@pytest.fixture(scope="session")
def data(tiny, tmp_path_factory):
    rows = tiny.labelled("en", 500) + tiny.labelled("da", 300)
    return tiny.write_rows(tmp_path_factory.mktemp("data") / "posts.jsonl", rows)


@pytest.fixture(scope="session")
def base(tiny, tmp_path_factory):
    """Gives the folder of a tiny encoder of some architecture."""
    return cache(lambda kind: tiny.make_base(tmp_path_factory.mktemp(kind), kind))


@pytest.fixture(scope="session")
def bilstm(tiny, data, tmp_path_factory):
    """Gives a trained Attn-BiLSTM folder for some tasks, and a language or all."""

    @cache
    def bilstm(tasks="a", language=None):
        own = {"language": language} if language else {}
        out = tmp_path_factory.mktemp("bilstm") / f"bilstm-{tasks}"
        quick = {"width": 16, "learning_rate": 0.03, "batch_size": 16}
        return tiny.train("attn-bilstm", data=data, out=out, task=list(tasks), **quick, **own)

    return bilstm


@pytest.fixture(scope="session")
def tiny_default(tiny, data, tmp_path_factory):
    """`tactful train default` on a tiny XLM-R, with its exits and its gate."""
    folder = tmp_path_factory.mktemp("default")
    return tiny.train(
        "default",
        data=data,
        out=folder / "model",
        base=tiny.make_base(folder / "base", "xlm-roberta", layers=3),
        width=16,
        vocabulary_size=120,
        posts=1000,
        written_share=0.02,
        exit=1,
        gate_width=8,
        gate_posts=8000,
        **tiny.QUICK,
    )
