"""Model-written, model-labelled sentences of each kind of harm, and their harmless look-alikes.

`sentences/README.md` describes the files.
"""

import hashlib
import random
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from string import Formatter

from tactful.labels import HARMS
from tactful.models import datasets
from tactful.models.datasets.examples import Example, Part

FOLDER = datasets.FOLDER / "sentences"
_DEV_BELOW = 26  # On the first byte of a frame's hash: about a tenth.


@dataclass(frozen=True)
class Kind:
    """The labels of a kind of sentence. A category not named here is absent."""

    a: str
    b: str | None = None
    c: str | None = None
    present: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    @property
    def categories(self) -> dict[str, float]:
        known = (name for name in HARMS.categories if name not in self.unknown)
        return {name: float(name in self.present) for name in known}


KINDS = {
    "harmless_mention": Kind("NOT"),
    "negated_abuse": Kind("NOT"),
    "counter_speech": Kind("NOT"),
    "harmless": Kind("NOT"),
    "harmless_word": Kind("NOT"),
    "warm_words": Kind("NOT"),
    "self_harm": Kind("NOT", present=("self_harm",)),
    "group_abuse": Kind("OFF", "TIN", "GRP", ("hate",), ("insult", "sexual")),
    "group_threat": Kind("OFF", "TIN", "GRP", ("hate", "threat"), ("insult",)),
    "group_attack": Kind("OFF", "TIN", "GRP", ("hate",), ("insult", "threat")),
    "threat": Kind("OFF", "TIN", None, ("threat",), ("insult", "sexual")),
    "insult": Kind("OFF", "TIN", "IND", ("insult",)),
    "rude_words": Kind("OFF", "TIN", None, ("insult",), ("profanity", "hate", "sexual")),
    "sexual": Kind("OFF", "TIN", "IND", ("sexual",), ("insult", "profanity")),
    "friendly_swearing": Kind("OFF", "UNT", None, ("profanity",)),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence(Example):
    """A filled frame. `term` is the group that was put in it, if one was."""

    kind: str
    term: str | None
    frame: str


@dataclass(frozen=True)
class Frame:
    """A line whose placeholders take the forms of one of `terms`, and any of their `words`."""

    text: str
    lang: str
    kind: str
    # Each group's grammatical forms, with its name first. Empty if the line takes no group.
    terms: Sequence[Mapping[str, str]]
    words: Mapping[str, Sequence[str]]

    def fill(self, rng: random.Random, term: Mapping[str, str] | None = None) -> Sentence:
        term = term or (rng.choice(self.terms) if self.terms else {})
        # A word may have placeholders of its own, to agree with the group.
        words = {name: rng.choice(own).format_map(term) for name, own in self.words.items()}
        kind = KINDS[self.kind]
        return Sentence(
            self.text.format(**term, **words),
            self.lang,
            kind.a,
            kind.b,
            kind.c,
            categories=kind.categories,
            kind=self.kind,
            term=next(iter(term.values()), None),
            frame=self.text,
        )


def sentences(part: Part) -> list[Sentence]:
    """Every frame of `part`, once for each group that it takes, always in the same order."""
    rng = random.Random(0)
    return [
        frame.fill(rng, term)
        for own in frames(part).values()
        for frame in own
        for term in frame.terms or [{}]
    ]


@cache
def frames(part: Part) -> dict[str, list[Frame]]:
    """The frames of `part`, by their folder. Dev's are cut from `train/`."""
    if part == "test":
        return {"test": list(_read("test"))}
    own = [frame for frame in _read("train") if _is_dev(frame) == (part == "dev")]
    others = () if part == "dev" else ("plain", "composed", "short", "indirect", "places")
    return {"train": own} | {folder: list(_read(folder)) for folder in others}


def _is_dev(frame: Frame) -> bool:
    return hashlib.sha256(frame.text.encode()).digest()[0] < _DEV_BELOW


def _read(folder: str) -> Iterator[Frame]:
    for path in sorted((FOLDER / folder).glob("*.toml")):
        document = tomllib.loads(path.read_text("utf-8"))
        if "terms" not in document:
            usual = tomllib.loads((FOLDER / "train" / path.name).read_text("utf-8"))
            document |= {"forms": usual["forms"], "terms": usual["terms"]}
        forms, words = document.pop("forms"), document.pop("words", {})
        terms = [dict(zip(forms, row, strict=True)) for row in document.pop("terms")]
        for kind, lines in document.items():
            for line in lines:
                names = [name for _, name, _, _ in Formatter().parse(line) if name]
                own_words = {name: words[name] for name in names if name in words}
                takes_group = not set(names).isdisjoint(forms)
                yield Frame(line, path.stem, kind, terms if takes_group else [], own_words)
