"""`tactful demo`, with the default model. It needs neither Java nor Docker."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request

import pytest

from tactful import Moderator
from tests.kafka.waiting import PATIENCE

DEMO = [sys.executable, "-m", "tactful", "demo"]


def run_demo(*flags):
    command = [*DEMO, "--exit", "--metrics-port=0", *map(str, flags)]
    # The demo must not pass these on to its worker.
    env = os.environ | {"TACTFUL_PROCESSES": "none", "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE, env=env)


def test_it_shows_each_language_and_serves_metrics_until_it_is_stopped():
    command = [*DEMO, "--metrics-port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            shown = ""
            while "\nlabelled " not in shown:
                line = demo.stdout.readline()
                assert line, shown
                shown += line
            url = re.search(r"http://\S+", shown)[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"tactful_posts_total" in direct.open(url).read()
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(PATIENCE) == 0
    moderator = Moderator.load()
    for language in moderator.languages:
        assert f"\n{language}   OFF" in shown
        assert f"\n{language}   NOT" in shown
    assert {"threat", "self_harm"} & set(moderator.categories) <= set(shown.split())
    assert re.search(r"\nlabelled 26 posts .*posts/s", shown)
    with pytest.raises(OSError, match="refused"):
        direct.open(url)


def test_an_input_larger_than_the_broker_keeps_is_labelled_in_full(tmp_path):
    # 30 MB, against the broker's 5 MB in each of four partitions. Blank posts spare the model.
    posts = [{"text": "hello \x1b[2J [red]there"}, *[{"text": " " * 10_000}] * 3000]
    path = tmp_path / "posts.jsonl"
    path.write_text("".join(json.dumps(post) + "\n" for post in posts) + "{broken\n")
    result = run_demo("--input", path)
    assert result.stdout.splitlines()[-1].startswith("labelled 3001 posts")
    assert "hello  [2J [red]there" in result.stdout
    assert "line 3002" in result.stderr
    assert result.returncode == 1


def test_a_missing_input_is_wrong_use(tmp_path):
    result = run_demo("--input", tmp_path / "absent.csv")
    assert (result.returncode, result.stdout) == (2, "")
    assert "absent.csv" in result.stderr


def test_a_worker_that_cannot_start_ends_the_demo(tmp_path):
    result = run_demo("--model", tmp_path)
    assert result.returncode != 0
    assert str(tmp_path) in result.stderr
