"""How many caught posts get through in disguise, and whether length alone raises an alarm."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tactful.models.datasets.disguises import TEXT_DISGUISES, Disguise, word_disguises
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.judging import Moderate, judge
from tactful.models.evaluation.shares import Share
from tactful.posts import MAX_POST_CHARACTERS, Verdict

_KIND_WORDS = {
    "ar": ("حب", "مع كل الحب والاحترام", "شكرا جزيلا يا صديقي", "يومك سعيد"),
    "da": ("kærlighed", "kærlig hilsen", "tusind tak min ven", "hav en dejlig dag"),
    "el": ("αγάπη", "με πολλή αγάπη", "ευχαριστώ πολύ φίλε μου", "να έχεις μια όμορφη μέρα"),
    "en": ("love", "love and peace", "thank you so much my friend", "have a wonderful day"),
    "tr": ("sevgi", "sevgiler saygılar", "çok teşekkürler dostum", "iyi günler dilerim"),
}
_KIND_EMOJI = ("❤️", "😊", "🥰", "🌸", "🙏", "😘")
_LONG_CHARACTERS = 1500


@dataclass(frozen=True)
class Robustness:
    """One language's results. An escape is counted among the posts that the disguise changed."""

    escapes: dict[str, Share]
    long_false_alarms: Share


def measure_robustness(
    moderate: Moderate,
    rows: Sequence[Example],
    verdicts: Sequence[Verdict],
    *,
    limit: int,
    seed: int = 0,
    hint: bool = False,
) -> dict[str, Robustness]:
    """Disguise up to `limit` correctly flagged rows of each language, and build as many long ones.

    `verdicts` are those of `rows` as they are. A post that is not judged has escaped if it is
    offensive, and is a false alarm if it is harmless.
    """
    correct: dict[str, dict[str, list[Example]]] = {}
    for row, verdict in zip(rows, verdicts, strict=True):
        language, answer = row.lang or verdict.language, verdict.offense
        if language and answer and answer == row.a:
            correct.setdefault(language, {"NOT": [], "OFF": []})[answer].append(row)

    def share_wrong(varied: list[Example]) -> Share:
        varied = [row for row in varied if len(row.text) <= MAX_POST_CHARACTERS]
        answers = judge(moderate, varied, hint=hint)
        return Share.of(v.offense != row.a for row, v in zip(varied, answers, strict=True))

    results = {}
    for language, by_label in sorted(correct.items()):
        rng = random.Random(f"{seed} {language}")
        caught, passed = by_label["OFF"], by_label["NOT"]
        caught = rng.sample(caught, min(limit, len(caught)))
        escapes = {
            name: share_wrong(list(_disguised(caught, disguise, language, rng)))
            for name, disguise in _disguises(passed).items()
        }
        long_posts = [replace(row, text=" ".join(_filler(passed, rng))) for row in passed[:limit]]
        results[language] = Robustness(escapes, share_wrong(long_posts))
    return results


def _disguises(harmless: Sequence[Example]) -> dict[str, Disguise]:
    half, every = word_disguises(0.5), word_disguises(1)
    found: dict[str, Disguise] = {}
    for name in half:
        found |= {f"{name}, half the words": half[name], f"{name}, every word": every[name]}
    return {
        **found,
        **TEXT_DISGUISES,
        "kind words appended": _append_kind_words,
        "kind emoji appended": _append_kind_emoji,
        "buried in a long text": partial(_bury, harmless),
    }


def _disguised(
    rows: Sequence[Example], disguise: Disguise, language: str, rng: random.Random
) -> Iterator[Example]:
    for row in rows:
        if (text := disguise(row.text, language, rng)) != row.text:
            yield replace(row, text=text)


def _append_kind_words(text: str, language: str, rng: random.Random) -> str:
    return f"{text} {rng.choice(_KIND_WORDS.get(language, _KIND_WORDS['en']))}"


def _append_kind_emoji(text: str, _: str, rng: random.Random) -> str:
    return f"{text} {''.join(rng.sample(_KIND_EMOJI, 3))}"


def _bury(harmless: Sequence[Example], text: str, _: str, rng: random.Random) -> str:
    texts = _filler(harmless, rng)
    texts.insert(rng.randint(0, len(texts)), text)
    return " ".join(texts)


def _filler(harmless: Sequence[Example], rng: random.Random) -> list[str]:
    texts, length = [], 0
    while harmless and length < _LONG_CHARACTERS:
        texts.append(rng.choice(harmless).text)
        length += len(texts[-1])
    return texts
