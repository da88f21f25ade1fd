"""Fits the language detector: logistic regression from a word's features to its language."""

import random
import re
import tomllib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from tactful.models.detection import words
from tactful.models.detection.scripts import LOST_LETTER, script_of
from tactful.models.detection.second_opinion import ask_cld2
from tactful.models.detection.spec import IN_LATIN, OTHER, TABLE_FILE, DetectionSpec
from tactful.models.detection.table import STEPS_PER_NAT, LanguageTable, slots_and_checks
from tactful.models.training.respelling import in_latin_letters
from tactful.normalizers.cleaning import clean
from tactful.normalizers.lang import RULES, rules_for
from tactful.normalizers.rules import replace_letters

_TABLE_BYTES = 2_750_000
_MOST_TEXTS = 40_000
_SHORT, _SHORT_REPEATS = 30, 3
# Every later code point is read as this one, a Chinese character.
_LAST_CODE_POINT = 0x20000
_PLAIN_KEYBOARD_SHARE = 0.1
_LEETSPEAK_SHARE = 0.03
_LATIN_SPELLING_SHARE = 0.3
_WRONG_ENCODING_TEXTS = 60
# Each column counts as this many words, unless that would count a word too many times.
_WORDS_PER_COLUMN, _MOST_REPEATS = 300_000, 4
# A language is seldom written in Latin letters if it has its own.
_IN_LATIN_COST = 3.0
_PENALTY, _STEPS, _RATE = 2.0, 60, 0.25


def fit_detector(texts: Mapping[str, Sequence[str]], folder: Path, seed: int = 0) -> DetectionSpec:
    """Writes the table into `folder`, and returns its part of the manifest.

    `texts` are raw posts by language. Each built-in language among them gets a column, and the
    rest teach what other languages look like.
    """
    columns = _texts_by_column(texts, random.Random(seed))
    built_in = [column for name, column in columns.items() if name in RULES]
    alphabet = _alphabet(columns.values(), set(map(_main_script, built_in)))
    features, counts = _count_words(columns.values(), alphabet)
    weighted = counts * np.minimum(_WORDS_PER_COLUMN / counts.sum(axis=0), _MOST_REPEATS)

    size = min(_TABLE_BYTES // (len(columns) + 1), features.size)
    checks = _choose_features(features, counts.sum(axis=1), weighted.sum(axis=1), size)
    blank = np.zeros((size + words.FEATURES, len(columns)), np.int8)
    table = LanguageTable(alphabet, checks, blank)
    weights = _fit(table.rows(features), weighted.astype(np.float32), len(blank))
    steps = np.rint(weights * STEPS_PER_NAT).clip(-127, 127).astype(np.int8)
    replace(table, weights=steps).save(folder / TABLE_FILE)
    costs = {name: _IN_LATIN_COST for name in columns if name.endswith(IN_LATIN)}
    costs |= {code: cost for code, cost in _neighbours(texts).items() if code in columns}
    return DetectionSpec(columns=tuple(columns), column_costs=costs)


def _texts_by_column(
    texts: Mapping[str, Sequence[str]], rng: random.Random
) -> dict[str, list[str]]:
    served = [language for language in texts if language in RULES]
    neighbours = _neighbours(served)
    columns: dict[str, list[str]] = defaultdict(list)
    for language in served:
        sample = _sample(texts[language], rng)
        for name, text in _spellings(language, list(map(clean, sample)), rng):
            columns[name].append(text)
        columns[OTHER] += map(_in_wrong_encoding, sample[:_WRONG_ENCODING_TEXTS])

    everyday = tomllib.loads(
        (files("tactful.models.datasets") / "everyday.toml").read_text("utf-8")
    )
    others = [(code, clean(text)) for code in texts if code not in RULES for text in texts[code]]
    others = [(code, text) for code, text in others if ask_cld2(text)[0] not in served]
    for language, text in others + list(everyday.items()) * _SHORT_REPEATS:
        if language in served:
            is_transcribed = _main_script([text]) != _main_script(texts[language])
            columns[language + IN_LATIN if is_transcribed else language].append(text)
        else:
            columns[language if language in neighbours else OTHER].append(text)
    return dict(sorted(columns.items()))


def _neighbours(languages: Iterable[str]) -> dict[str, float]:
    found = {code: cost for one in languages for code, cost in rules_for(one).neighbours.items()}
    return {code: cost for code, cost in found.items() if code not in RULES}


def _sample(texts: Sequence[str], rng: random.Random) -> list[str]:
    """Short posts count several times, since their few words must decide alone."""
    short = [text for text in texts if len(text) <= _SHORT]
    sample = rng.sample(texts, min(len(texts), _MOST_TEXTS))
    return sample + rng.sample(short, min(len(short), _MOST_TEXTS // 4)) * _SHORT_REPEATS


def _spellings(language: str, texts: list[str], rng: random.Random) -> Iterable[tuple[str, str]]:
    """Each text with its column, and some of them again as people also type them."""
    rules, script = RULES[language], _main_script(texts)
    for text in texts:
        found, sure = ask_cld2(text)
        if sure and found != language and found in {*RULES, *rules.neighbours}:
            continue  # Every feed has some posts in other languages.
        if script != "LATIN" and text.isascii():
            yield language + IN_LATIN, text
            continue
        if script != "LATIN":
            text = re.sub("[A-Za-z]+", "", text)
        yield language, text
        plain = replace_letters(rules.lower(text), rules.plain_keyboard)
        if rng.random() < _PLAIN_KEYBOARD_SHARE:
            yield language, plain
        if rng.random() < _LEETSPEAK_SHARE:
            digits = {one: digit for digit, one in rules.leetspeak.items() if rng.random() < 0.5}
            yield language, replace_letters(text, digits)
        if rules.latin_spellings and rng.random() < _LATIN_SPELLING_SHARE:
            yield language + IN_LATIN, in_latin_letters(text, language, rng)


def _in_wrong_encoding(text: str) -> str:
    """The words that UTF-8 read as Windows-1252 would ruin."""
    ruined = " ".join(word for word in text.split() if not word.isascii())
    return clean(ruined.encode(errors="ignore").decode("cp1252", "ignore"))


def _main_script(texts: Sequence[str]) -> str:
    letters = filter(str.isalpha, "".join(texts[:1000]))
    return Counter(map(script_of, letters)).most_common(1)[0][0]


def _alphabet(columns: Iterable[list[str]], scripts: set[str]) -> NDArray[np.uint8]:
    alphabet = np.zeros(_LAST_CODE_POINT + 1, np.uint8)
    shares: dict[str, float] = defaultdict(float)
    for texts in columns:
        sample = "".join(texts[:5000]).lower()
        for character, count in Counter(sample).items():
            shares[character] += count / len(sample)
    common = sorted(shares, key=shares.__getitem__, reverse=True)
    readable = [one for one in common if _is_letter(one) and script_of(one) in scripts]
    ranked = [*words.STAND_INS, *readable][: words.RARE_LETTER - 1]
    ranks = {letter: rank for rank, letter in enumerate(ranked, 1)}
    for code in range(len(alphabet)):
        small = chr(code).lower()[0]
        if small in ranks:
            alphabet[code] = ranks[small]
        elif _is_letter(small):
            alphabet[code] = words.RARE_LETTER if script_of(small) in scripts else words.UNREADABLE
    alphabet[ord(LOST_LETTER)] = words.UNREADABLE
    return alphabet


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def _count_words(
    columns: Iterable[list[str]], alphabet: NDArray[np.uint8]
) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """Each distinct word's features, and how often it occurs in each column."""
    found = []
    for texts in columns:
        features = words.Words.of(texts, alphabet).features
        _, first, count = np.unique(features[0], return_index=True, return_counts=True)
        found.append((features[:, first], count))
    features = np.hstack([some for some, _ in found])
    _, first, word = np.unique(features[0], return_index=True, return_inverse=True)
    column = np.arange(len(found)).repeat([len(count) for _, count in found])
    counts = np.zeros((len(first), len(found)))
    counts[word, column] = np.concatenate([count for _, count in found])
    return features[:, first], counts


def _choose_features(
    features: NDArray[np.uint64], seen: NDArray[np.float64], worth: NDArray[np.float64], size: int
) -> NDArray[np.uint8]:
    """Gives each slot to its commonest feature, and returns their check bytes.

    Those that were seen once are left out, so that the fit learns what an unknown feature means.
    """
    distinct, which = np.unique(features.ravel(), return_inverse=True)
    repeated = np.bincount(which, np.tile(seen, len(features))) > 1
    total_worth = np.bincount(which, np.tile(worth, len(features)))
    commonest_first = distinct[repeated][np.argsort(-total_worth[repeated], kind="stable")]
    slots, checks = slots_and_checks(commonest_first, size)
    taken, first = np.unique(slots, return_index=True)
    chosen = np.zeros(size, np.uint8)
    chosen[taken] = checks[first]
    return chosen


def _fit(rows: NDArray[np.int64], counts: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    """Weights whose sum is a word's log-likelihood in each column, give or take a constant."""
    bounds = np.arange(0, rows.size + 1, len(rows))
    present = sparse.csr_array(
        (np.ones(rows.size, np.float32), rows.T.ravel(), bounds), (len(counts), size)
    )
    # Added while fitting and not afterwards, so that the weights favour no column for its size.
    prior = np.log(counts.sum(axis=0))
    totals = counts.sum(axis=1, keepdims=True)
    weights, momentum, scale = np.zeros((3, size, counts.shape[1]), np.float32)
    for step in range(1, _STEPS + 1):  # Adam, with a rate that falls to zero.
        expected = special.softmax(present @ weights + prior, axis=1) * totals
        gradient = present.T @ (expected - counts) + _PENALTY * weights
        momentum += 0.3 * (gradient - momentum)
        scale += max(0.2, 1 / step) * (gradient**2 - scale)
        weights -= _RATE * (1 - step / _STEPS) * momentum / np.sqrt(scale + 1e-3)
    fitted: NDArray[np.float32] = weights
    return fitted
