import pytest

from tactful import Moderator
from tactful.normalizers.cleaning import clean
from tests.models.policy.fakes import ToldClassifier, find_routes, write_policy


@pytest.fixture
def told_model(monkeypatch):
    """The classifier and the router are stand-ins; the rest of the moderator is real."""
    monkeypatch.setattr(
        "tactful.models.moderator.open_main_classifier", lambda *_: ToldClassifier()
    )
    monkeypatch.setattr("tactful.models.moderator.open_router", lambda *_: (clean, find_routes))


@pytest.fixture
def under(told_model, tmp_path):
    """A moderator under a policy with the given parts, which lies in `policy.json`."""
    return lambda **parts: Moderator.load(policy=write_policy(tmp_path / "policy.json", **parts))
