import csv
from typing import NamedTuple

import pytest

from tactful.cli.main import main
from tactful.models.bundles.folder import Bundle
from tests.models.evaluation.fakes import WordClassifier


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def model_id():
    return Bundle.open().id


@pytest.fixture
def word_model(monkeypatch):
    """Every model folder is served by `WordClassifier`; the rest of the moderator is real."""
    monkeypatch.setattr("tactful.models.scoring.loading._open", WordClassifier)


@pytest.fixture
def tactful(word_model, tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: Run(main(list(map(str, words))), *capsys.readouterr())


@pytest.fixture
def table(tmp_path):
    def write(name, header, rows):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(), *rows])
        return path

    return write
