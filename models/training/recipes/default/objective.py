"""What the teacher, the small network and its gate each learn from a corpus."""

import random
from collections.abc import Mapping

from tactful.labels import HARMS, OFFENSE, SELF_HARM
from tactful.models.datasets.examples import Example
from tactful.models.training.classification import Classification
from tactful.models.training.learning import Encoder
from tactful.models.training.recipes.default.corpus import Corpus
from tactful.models.training.recipes.default.mixture import Mixture, Posts
from tactful.models.training.replay import Replay
from tactful.models.training.settings import CorpusSettings

# How the written sentences' share is split, and how that of the real posts is.
_WRITTEN = {
    "train": 0.38,
    "indirect": 0.2,
    "places": 0.04,
    "composed": 0.13,
    "short": 0.1,
    "plain": 0.08,
}
_WRITTEN |= {"written": 0.07}
LABELLED = {"main": 0.35, "extra": 0.35, "kinds": 0.3}
DISTILLED = {"main": 0.06, "extra": 0.07, "kinds": 0.07, "pool": 0.35, "variations": 0.45}
CONTINUED = {"main": 0.22, "extra": 0.17, "kinds": 0.24, "pool": 0.37}
GATED = {"main": 0.11, "extra": 0.14, "kinds": 0.08, "pool": 0.67}
# When a network is trained further, this much of its usual posts only holds it where it was.
_REPLAYED = dict.fromkeys(("main", "extra", "pool"), 0.85)

# The labels that decide an action count for most.
_WEIGHTS = dict.fromkeys(HARMS.labels, 0.4) | dict.fromkeys(OFFENSE.labels + SELF_HARM.labels, 1.0)
_FINGERPRINT_POSTS = 1000


def objective(
    corpus: Corpus,
    posts: Mapping[str, Posts],
    shares: Mapping[str, float],
    encode: Encoder,
    settings: CorpusSettings,
    replay: Replay | None = None,
) -> Classification:
    """Each epoch draws `settings.posts` afresh. `shares` splits those that are not written."""
    real = sum(share for name, share in shares.items() if name in posts and posts[name].rows)
    parts = {name: share / real * (1 - settings.written_share) for name, share in shares.items()}
    parts |= {name: share * settings.written_share for name, share in _WRITTEN.items()}

    def fits(text: str, lang: str | None) -> bool:
        return not encode.too_long([Example(text, lang, None, None, None)])

    replayed = _REPLAYED if replay else {}
    mixture = Mixture({**posts, **corpus.frames}, parts, corpus.foreign, fits, replayed)
    return Classification(
        # Any change to the corpus changes this draw, by which a checkpoint knows its run.
        train=mixture.draw(_FINGERPRINT_POSTS, random.Random(settings.seed)),
        dev=corpus.dev,
        encode=encode,
        weights=_WEIGHTS,
        settings=settings,
        vary=lambda _, rng: mixture.draw(settings.posts, rng),
        scheme=HARMS,
        replay=replay,
    )
