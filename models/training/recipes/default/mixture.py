"""Draws each epoch's posts from the sources, with their targets and fresh noise."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tactful.labels import HARMS, TARGET, TARGETING
from tactful.models.datasets.examples import Example
from tactful.models.datasets.templates import Frame
from tactful.models.training.noise import Fits, Noise
from tactful.models.training.targets import SoftExample, targets_of

_NOT, _OFF, _HATE, _SELF_HARM = map(HARMS.column, ("NOT", "OFF", "hate", "self_harm"))
_RUDE = list(map(HARMS.column, ("profanity", "insult")))
_GRAVE = list(map(HARMS.column, ("threat", "hate", "sexual", "self_harm")))
_SPLICED = 0.15  # of the rows with a grave category
_IF_NOT_HATE = 0.2  # the chance of OFF
# Where a row has both a label and the teacher's score, the label counts for this much.
_LABEL_SHARE = 0.35
# A written sentence is not quite certain, or a network would learn its frame by heart.
_DOUBT = 0.02
# A post that is clearly harmless teaches less, and is drawn this much as often as a harmful one.
_HARMLESS_WEIGHT = 0.3
# A longer post is drawn less often, since it costs more.
_USUAL_LENGTH = 140
_LANGUAGE_BALANCE = 0.6
# Posts with less chance of harm than this are put round others.
_HARMLESS_BELOW = 0.12


@dataclass(frozen=True)
class Posts:
    """Rows, and for each its targets in `HARMS`."""

    rows: Sequence[Example]
    targets: NDArray[np.float32]

    @classmethod
    def of(cls, rows: Sequence[Example], taught: NDArray[np.float32] | None = None) -> "Posts":
        """`taught` holds the teacher's scores, or NaN. Rows that have no target are dropped."""
        targets = targets_of(rows, HARMS)
        if taught is not None:
            both = _LABEL_SHARE * targets + (1 - _LABEL_SHARE) * taught
            targets = np.where(np.isnan(both), np.fmax(targets, taught), both)
        # Hate sets say no more of their other rows. Unless those count, all their rows are OFF.
        only_absences = (targets[:, _HATE] == 0) & np.isnan(targets[:, _OFF])
        targets[only_absences, _NOT], targets[only_absences, _OFF] = 1 - _IF_NOT_HATE, _IF_NOT_HATE
        kept = np.flatnonzero(~np.isnan(targets).all(axis=1)).tolist()
        return cls([rows[at] for at in kept], targets[kept])

    @property
    def harm(self) -> NDArray[np.float32]:
        """NaN where it is not known whether a row is OFF."""
        return np.maximum(self.targets[:, _OFF], np.nan_to_num(self.targets[:, _SELF_HARM]))

    def harmless(self) -> Iterator[Example]:
        return (self.rows[at] for at in np.flatnonzero(self.harm < _HARMLESS_BELOW).tolist())

    def chances(self) -> NDArray[np.float64]:
        lengths = np.array([max(len(row.text), _USUAL_LENGTH) for row in self.rows])
        harm = np.nan_to_num(self.harm, nan=0.1).astype(np.float64)
        weights = np.clip(_HARMLESS_WEIGHT + 3 * harm, 0, 1) / lengths
        sizes = Counter(row.lang for row in self.rows)
        weights *= np.array([sizes[row.lang] for row in self.rows]) ** -_LANGUAGE_BALANCE
        chances: NDArray[np.float64] = weights / weights.sum()
        return chances


class Mixture:
    """`shares` says how much of an epoch comes from each source.

    `foreign` posts are harmless ones in other languages, only to be put round the rest. `replayed`
    is the share of a source's posts that come without targets, for `Replay`.
    """

    def __init__(
        self,
        sources: Mapping[str, Posts | Sequence[Frame]],
        shares: Mapping[str, float],
        foreign: Sequence[Example],
        fits: Fits,
        replayed: Mapping[str, float],
    ) -> None:
        self._sources, self._replayed = sources, replayed
        posts = {name: own for name, own in sources.items() if isinstance(own, Posts)}
        self._chances = {name: own.chances() for name, own in posts.items() if own.rows}
        self._shares = {
            name: shares.get(name, 0)
            for name, own in sources.items()
            if (own.rows if isinstance(own, Posts) else own)
        }
        harmless = [row for own in posts.values() for row in own.harmless()]
        self._noise = Noise([*harmless, *foreign], fits)

    def draw(self, size: int, rng: random.Random) -> list[SoftExample]:
        counts = Counter(rng.choices(list(self._shares), list(self._shares.values()), k=size))
        drawn = [
            SoftExample(row.text, row.lang, None, None, None, targets=targets)
            for name, count in counts.items()
            for row, targets in zip(*self._sample(name, count, rng), strict=True)
        ]
        return [
            replace(row, text=self._noise(row.text, row.lang, rng)) for row in _spliced(drawn, rng)
        ]

    def _sample(
        self, name: str, count: int, rng: random.Random
    ) -> tuple[Sequence[Example], NDArray[np.float32]]:
        source = self._sources[name]
        if isinstance(source, Posts):
            numbers = np.random.default_rng(rng.getrandbits(64))
            drawn = numbers.choice(len(source.rows), count, p=self._chances[name])
            targets = source.targets[drawn]
            targets[: round(count * self._replayed.get(name, 0))] = np.nan
            return [source.rows[at] for at in drawn], targets
        sentences = [frame.fill(rng) for frame in rng.choices(source, k=count)]
        targets = targets_of(sentences, HARMS)
        targets[:, [_NOT, _OFF]] = targets[:, [_NOT, _OFF]].clip(_DOUBT, 1 - _DOUBT)
        return sentences, targets


def _spliced(rows: Sequence[SoftExample], rng: random.Random) -> Iterator[SoftExample]:
    """Some short harmful rows get a rude one beside them, which must not hide their harm."""

    def has(row: SoftExample, columns: list[int]) -> bool:
        return len(row.text) < _USUAL_LENGTH and bool((row.targets[columns] > 0.5).any())

    rude = defaultdict(list)
    for row in rows:
        if has(row, _RUDE):
            rude[row.lang].append(row)
    for row in rows:
        if rng.random() < _SPLICED and rude[row.lang] and has(row, _GRAVE):
            other = rng.choice(rude[row.lang])
            text = rng.choice((" ", ". ", ", ")).join(rng.sample([row.text, other.text], 2))
            yield replace(row, text=text, targets=_either(row.targets, other.targets))
        else:
            yield row


def _either(one: NDArray[np.float32], other: NDArray[np.float32]) -> NDArray[np.float32]:
    """The targets of two posts as one. What only one of them rules out stays unknown."""
    most = np.fmax(one, other)
    targets = np.where(most > 0.5, most, np.maximum(one, other))
    targets[_NOT] = 1 - targets[_OFF]
    targets[HARMS.columns(TARGETING)] = targets[HARMS.columns(TARGET)] = np.nan
    return targets
