import json
import os

import pytest

from tactful import Moderator
from tests.models.policy.fakes import write_policy


def denied(moderator):
    moderator.refresh_policy()
    return [v.term for v in moderator.moderate(["a zorb", "a grex"]) if v.offense == "OFF"]


def test_an_edit_is_seen_even_with_the_same_size_and_time(under, tmp_path):
    moderator, path = under(terms={"deny": ["zorb"]}), tmp_path / "policy.json"
    first, before = moderator.policy_id, path.stat()
    assert denied(moderator) == ["zorb"]
    write_policy(path, terms={"deny": ["grex"]})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert denied(moderator) == ["grex"] and moderator.policy_id != first
    path.write_text(json.dumps({"terms": {"deny": ["zorb"]}, "format_version": 2}, indent=4))
    assert denied(moderator) == ["zorb"] and moderator.policy_id == first


def test_a_config_map_swap_is_seen(told_model, tmp_path):
    def publish(term):
        (tmp_path / f"..{term}").mkdir()
        write_policy(tmp_path / f"..{term}" / "policy.json", terms={"deny": [term]})
        (tmp_path / "..data_tmp").symlink_to(f"..{term}")
        (tmp_path / "..data_tmp").replace(tmp_path / "..data")

    publish("zorb")
    (tmp_path / "policy.json").symlink_to("..data/policy.json")
    moderator = Moderator.load(policy=tmp_path / "policy.json")
    publish("grex")
    assert denied(moderator) == ["grex"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "not valid JSON"),
        ('{"format_version": 2, "categories": {"treat": {"block": 1}}}', "no category"),
    ],
)
def test_a_broken_edit_keeps_the_old_policy_until_it_is_mended(under, tmp_path, content, cause):
    moderator, path = under(terms={"deny": ["zorb"]}), tmp_path / "policy.json"
    path.unlink()
    if content is not None:
        path.write_text(content)
    for _ in range(2):
        assert denied(moderator) == ["zorb"] and cause in moderator.policy_error
    write_policy(path, terms={"deny": ["zorb"]})
    assert denied(moderator) == ["zorb"] and moderator.policy_error is None


def test_a_call_in_progress_keeps_its_policy(under, tmp_path):
    moderator = under(terms={"deny": ["zorb"]})
    old = moderator.policy_id
    write_policy(tmp_path / "policy.json")
    posts = ["zorb " + "x" * 90_000] * 6  # More than one chunk.
    verdicts = moderator.moderate(posts, on_stage=lambda *_: moderator.refresh_policy())
    assert {(verdict.policy, verdict.action) for verdict in verdicts} == {(old, "block")}
    assert moderator.policy_id != old


def test_the_real_models_cache_holds_nothing_of_a_policy(tmp_path):
    path, post = write_policy(tmp_path / "policy.json"), "I think that this is a fucking idiot"
    moderator = Moderator.load(threads=1, policy=path)
    assert moderator.moderate([post])[0].offense == "OFF"
    write_policy(path, terms={"allow": ["fucking idiot"]})
    moderator.refresh_policy()
    assert moderator.moderate([post])[0].offense == "NOT"
