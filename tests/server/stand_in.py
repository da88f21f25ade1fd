"""The real server around a model whose scores are written in the post: "threat=0.9 hate=0.2".

STAND_IN='{"gate": "PATH"}' python -m tests.server.stand_in [serve flags]
"""

import json
import os
import re
import sys
import time
from functools import partial
from pathlib import Path

from tactful.cli.main import main
from tactful.labels import HARMS
from tactful.models.policy.file import Rule
from tactful.posts import Verdict
from tactful.server import service


class WrittenScores:
    """A post with "wait" in it waits for the file `gate`, and loading waits for `loading_gate`."""

    model_id, policy_id, policy_error = "stand-in@0", None, None
    languages = ("ar", "en")
    cache_hits = cache_misses = 0

    def __init__(self, options, categories=HARMS.categories, gate=None, loading_gate=None):
        self.categories, self._gate = dict.fromkeys(categories, 0.5), gate
        self.rules = dict.fromkeys(self.languages, Rule(model=self.model_id, threshold=0.4))
        _wait_for_file(loading_gate)

    def gpu_memory_bytes(self):
        return 0

    def moderate(self, posts, *, on_stage=None, spans=False):
        for post in posts:
            if "explode" in post.text:
                raise ValueError(f"cannot handle {post.text!r}")
            if "wait" in post.text:
                Path(f"{self._gate}.reached").touch()
                _wait_for_file(self._gate)
        return [self._judge(post, spans) for post in posts]

    def _judge(self, post, spans):
        scores = dict.fromkeys(("OFF", "TIN", "IND", "GRP", "OTH"))
        verdict = Verdict(
            1, post.id, "scored", "en", None, None, None, scores, None, None, self.model_id
        )
        written = list(re.finditer(r"\b(\w+)=(0\.\d+)", post.text))
        if spans:
            verdict.spans = [{"start": m.start(), "end": m.end(), "weight": 0.5} for m in written]
        if action := re.search(r"action=(\w+)", post.text):
            verdict.action = action[1]
        if not post.text.strip():
            verdict.status, verdict.language = "empty", None
        elif foreign := re.search(r"foreign=(\w*)", post.text):
            verdict.status, verdict.language = "unsupported_language", foreign[1] or None
        else:
            self._label(verdict, {match[1]: float(match[2]) for match in written})
        return verdict

    def _label(self, verdict, written):
        offense = max([0.02, *(score for name, score in written.items() if name != "self_harm")])
        verdict.scores["OFF"], verdict.offense = offense, "OFF" if offense >= 0.4 else "NOT"
        if self.categories:
            verdict.categories = {name: written.get(name, 0.01) for name in self.categories}
            verdict.flags = [name for name, score in verdict.categories.items() if score >= 0.5]


def _wait_for_file(path):
    while path and not Path(path).exists():
        time.sleep(0.02)


if __name__ == "__main__":
    from tests.server import stand_in  # Child processes need the class under its real name.

    load = partial(stand_in.WrittenScores, **json.loads(os.environ["STAND_IN"]))
    service.run_server = partial(service.run_server, load=load)
    sys.exit(main(["serve", *sys.argv[1:]]))
