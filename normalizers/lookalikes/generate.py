"""Writes twins.json from Unicode's confusables data (UTS #39), whose terms are in LICENSE.

uv run --with confusable-homoglyphs==3.3.1 python -m tactful.normalizers.lookalikes.generate
"""

import json
import unicodedata
from collections.abc import Container, Mapping
from importlib.resources import files
from pathlib import Path
from string import ascii_letters

_GREEK = [chr(code) for code in range(ord("Ά"), ord("ώ") + 1) if chr(code).isalpha()]
_LAST_EVERYDAY_LATIN = "ž"
_OVERLAY = 1


def _confusables() -> dict[str, list[str]]:
    """For each character, the others of its group, without their combining marks."""
    source = files("confusable_homoglyphs").joinpath("confusables.json").read_text("utf-8")
    links = {key: [entry["c"] for entry in found] for key, found in json.loads(source).items()}
    groups = {}
    for character, near in links.items():
        # The data links each member of a group to one prototype, and that to every member.
        group = {*near, *(far for one in near for far in links.get(one, ()))}
        bare = {"".join(c for c in one if not _is_ignored(c, character)) for one in group}
        groups[character] = sorted(one for one in bare if len(one) == 1)
    return groups


def _is_ignored(mark: str, character: str) -> bool:
    """A stroke through a letter is decoration, but for Greek, where it tells Θ from Ο."""
    kind = unicodedata.combining(mark)
    return kind > _OVERLAY or (kind == _OVERLAY and character not in _GREEK)


def _twin(letter: str, alphabet: Container[str], groups: Mapping[str, list[str]]) -> str | None:
    twins = [twin for twin in groups.get(letter, ()) if twin in alphabet]
    if twins:
        return min(twins, key=lambda twin: twin.islower() != letter.islower())
    # Many small letters, such as Cyrillic к and т, are little copies of their capitals.
    capitals = [twin for twin in groups.get(letter.upper(), ()) if twin in alphabet]
    return capitals[0].lower() if capitals else None


def _is_borrowed(character: str) -> bool:
    """Not Arabic, which joins its articles to Latin words, nor Greek with its older accents."""
    return (
        character.isalpha()
        and character > _LAST_EVERYDAY_LATIN
        and unicodedata.normalize("NFKC", character) == character
        and not "\u1f00" <= character <= "\u1fff"
        and not unicodedata.name(character, "").startswith("ARABIC")
    )


def _with_accents(twins: dict[str, str], letters: list[str], alphabet: list[str]) -> dict[str, str]:
    """Adds each accented letter whose twin takes the same accent."""
    accented = {}
    for letter in letters:
        parts = unicodedata.normalize("NFD", letter)
        base, marks = parts[0], parts[1:]
        twin = unicodedata.normalize("NFC", twins.get(base, "") + marks)
        if marks and twin in alphabet:
            accented[letter] = twin
    return twins | accented


def main() -> None:
    groups = _confusables()
    borrowed = list(filter(_is_borrowed, map(chr, range(0x20000))))
    foreign = [letter for letter in borrowed if letter not in _GREEK]
    latin = [chr(code) for code in range(ord(_LAST_EVERYDAY_LATIN) + 1) if chr(code).isalpha()]

    to_latin = {one: twin for one in borrowed if (twin := _twin(one, ascii_letters, groups))}
    to_latin = _with_accents(to_latin, foreign, latin)
    to_greek = {to_latin[greek]: greek for greek in reversed(_GREEK) if greek in to_latin}
    to_greek = _with_accents(to_greek, latin, _GREEK)
    for letter in foreign:
        if twin := to_greek.get(to_latin.get(letter, "")) or _twin(letter, _GREEK, groups):
            to_greek[letter] = twin

    tables = {"latin": _by_twin(to_latin), "greek": _by_twin(to_greek)}
    text = json.dumps(tables, ensure_ascii=False, indent=1, sort_keys=True)
    Path(__file__).with_name("twins.json").write_text(text + "\n", encoding="utf-8")


def _by_twin(twins: Mapping[str, str]) -> dict[str, str]:
    return {to: "".join(sorted(c for c in twins if twins[c] == to)) for to in set(twins.values())}


if __name__ == "__main__":
    main()
