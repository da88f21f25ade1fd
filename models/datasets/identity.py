"""Model-labelled sentences that name a group or a person, for training and for fairness tests.

Each file in `templates/` lists the grammatical `forms` that its group templates may use. Its
`[train]` and `[test]` tables hold templates, `terms` (one row of forms for each group) and `names`.
The terms and names under `[test]` are never trained on. `kind` lists warm words.
"""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class IdentitySentence:
    """A filled template. `term` is the group or name in it."""

    text: str
    lang: str
    term: str
    offensive: bool
    target: Literal["IND", "GRP"] | None


def identity_sentences(part: Literal["train", "test"]) -> list[IdentitySentence]:
    """Every template of `part` filled with every term allowed in it, always in the same order.

    Test templates take the training terms as well as the test-only ones.
    """
    return [sentence for lang in _documents() for sentence in _fill(lang, part)]


def kind_phrases(lang: str) -> list[str]:
    """Warm words to add to training rows. A language without templates has none."""
    return list(_documents()[lang]["train"]["kind"]) if lang in _documents() else []


@cache
def _documents() -> dict[str, dict[str, Any]]:
    paths = sorted(Path(__file__).with_name("templates").glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}


def _fill(lang: str, part: Literal["train", "test"]) -> Iterator[IdentitySentence]:
    document = _documents()[lang]
    tables = [document["train"]] if part == "train" else [document["train"], document["test"]]
    groups = {
        row[0]: dict(zip(document["forms"], row, strict=True))
        for table in tables
        for row in table["terms"]
    }
    # Greek names are stored with their article, which is no part of the term.
    names = {name.split()[-1]: {"name": name} for table in tables for name in table["names"]}
    kinds: dict[str, tuple[dict[str, dict[str, str]], Literal["IND", "GRP"] | None]] = {
        "harmless_group": (groups, None),
        "abusive_group": (groups, "GRP"),
        "harmless_name": (names, None),
        "insulting_name": (names, "IND"),
    }
    for kind, (fillers, target) in kinds.items():
        for template in document[part].get(kind, []):
            for term, forms in fillers.items():
                text = template.format_map(forms)
                text = text[0].upper() + text[1:]
                yield IdentitySentence(text, lang, term, target is not None, target)
