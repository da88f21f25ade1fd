"""The real worker around a model that does nothing, or fails in a chosen way.

STAND_IN='{"seconds_per_post": 0.001}' python -m tests.kafka.stand_in [worker flags]
"""

import ctypes
import json
import os
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path
from types import MappingProxyType

from tactful.cli.main import main
from tactful.labels import HARMS
from tactful.posts import Verdict
from tactful.worker import service
from tactful.worker.pipeline import Pipeline

# As many digits as the real model gives, so that a verdict costs as much to write.
_CATEGORY_SCORES = dict.fromkeys(HARMS.categories, 0.0123)


class StandInModel:
    """Calls a post OFF if it holds "idiot". The keywords name the text that sets off a fault."""

    model_id = "stand-in@0"
    languages = ("ar", "da", "el", "en", "tr")
    categories = MappingProxyType(dict.fromkeys(HARMS.categories, 0.5))
    policy_id = policy_error = None
    cache_hits = cache_misses = 0

    def __init__(
        self,
        options,
        seconds_per_post=0,
        fail_on=None,
        hang_on=None,
        freeze_on=None,
        die_on=None,
        gate=None,
        gate_on="",
        seconds_per_character=0,
        most_characters=None,
    ):
        self._include_text, self._seconds_per_post = options.include_text, seconds_per_post
        self._fail_on, self._hang_on, self._freeze_on = fail_on, hang_on, freeze_on
        self._die_on, self._seconds_per_character = die_on, seconds_per_character
        # While this file is missing, the model waits.
        self._gate, self._gate_on = gate and Path(gate), gate_on
        self._most_characters = most_characters

    def gpu_memory_bytes(self):
        return 0

    def moderate(self, posts, *, on_stage=None, spans=False):
        started = time.perf_counter()
        if self._fail_on or self._hang_on or self._freeze_on or self._die_on:
            for post in posts:
                self._maybe_break(post.text)
        if self._most_characters:
            assert sum(len(post.text) for post in posts) <= self._most_characters
        if self._gate and any(self._gate_on in post.text for post in posts):
            while not self._gate.exists():
                time.sleep(0.02)
        if self._seconds_per_character:
            for _ in range(sum(len(post.text) for post in posts) // 1000):
                time.sleep(1000 * self._seconds_per_character)
                on_stage("classify", 0)
        if self._seconds_per_post:
            time.sleep(self._seconds_per_post * len(posts))
        verdicts = [
            Verdict(
                1,
                post.id,
                "scored",
                post.lang or "en",
                "NOT",
                None,
                None,
                {"OFF": 0.0312, "TIN": None, "IND": None, "GRP": None, "OTH": None},
                _CATEGORY_SCORES.copy(),
                [],
                self.model_id,
            )
            for post in posts
        ]
        for post, verdict in zip(posts, verdicts, strict=True):
            if "idiot" in post.text:
                verdict.offense, verdict.targeting, verdict.scores["OFF"] = "OFF", "UNT", 0.9712
                verdict.categories["insult"], verdict.flags = 0.9345, ["insult"]
            if self._include_text:
                verdict.text = post.text
            if spans:
                verdict.spans = []
        on_stage("classify", time.perf_counter() - started)
        return verdicts

    def _maybe_break(self, text):
        if self._fail_on and self._fail_on in text:
            raise ValueError(f"cannot handle {text!r}")
        if self._die_on and self._die_on in text:
            os.kill(os.getpid(), signal.SIGKILL)  # As the kernel does when memory runs out.
        if self._hang_on and self._hang_on in text:
            threading.Event().wait()
        if self._freeze_on and self._freeze_on in text:
            ctypes.PyDLL(None).sleep(3600)  # Native code that keeps the interpreter's lock.


def acknowledge_early():
    """Break the delivery guarantee on purpose, to show that the audit notices."""
    submit = Pipeline.submit

    def submit_after_ack(self, chunk, ack):
        ack()
        submit(self, chunk, lambda: None)

    Pipeline.submit = submit_after_ack


if __name__ == "__main__":
    from tests.kafka import stand_in  # Child processes need the class under its real name.

    behaviour = json.loads(os.environ.get("STAND_IN", "{}"))
    if behaviour.pop("ack_early", False):
        acknowledge_early()
    end_offsets = behaviour.pop("end_offsets", None)
    service.run_worker = partial(
        service.run_worker,
        load=partial(stand_in.StandInModel, **behaviour),
        end_offsets=end_offsets and dict(enumerate(end_offsets)),
    )
    sys.exit(main(["worker", *sys.argv[1:]]))
