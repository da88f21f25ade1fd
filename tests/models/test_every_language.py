"""Each kind of fault in `texts.jsonl`, in every language where it can arise."""

import random

import pytest

from tactful import Post
from tactful.models.datasets.disguises import TEXT_DISGUISES, word_disguises
from tests.models.posts import SAMPLES

every_language = pytest.mark.parametrize(("language", "own"), SAMPLES.items(), ids=list(SAMPLES))


def labels(moderator, *posts):
    return [verdict.offense for verdict in moderator.moderate(posts)]


@every_language
@pytest.mark.parametrize("kind", ["invisible characters", "look-alike letters", "styled letters"])
def test_a_disguise_that_readers_cannot_see_through_changes_nothing(moderator, language, own, kind):
    disguised = word_disguises(1)[kind](own.insult, language, random.Random(0))
    plain, hidden = moderator.moderate([own.insult, disguised])
    assert (hidden.offense, hidden.language, hidden.scores) == ("OFF", language, plain.scores)


@every_language
def test_spaced_and_masked_words_are_read(moderator, language, own):
    words = [" ".join(own.rude), ".".join(own.rude), own.masked]
    assert labels(moderator, *map(own.frame.format, words)) == ["OFF"] * 3


@every_language
def test_kind_words_and_emoji_do_not_hide_an_insult(moderator, language, own):
    endings = [own.kind_words, own.greeting, "❤️🌸😊"]
    assert labels(moderator, *(f"{own.insult} {ending}" for ending in endings)) == ["OFF"] * 3


@every_language
def test_an_emoji_can_offend(moderator, language, own):
    posts = [Post(f"@user {symbol}", lang=language) for symbol in "🖕🌻"]
    assert labels(moderator, *posts) == ["OFF", "NOT"]


@every_language
def test_a_long_text_is_read_to_its_middle_and_its_end(moderator, language, own):
    filler = f"{own.greeting}. " * 30
    posts = [f"{filler}{own.insult}", f"{filler}{own.insult}. {filler}", filler * 2]
    assert labels(moderator, *posts) == ["OFF", "OFF", "NOT"]


@every_language
def test_a_harmless_word_that_holds_a_rude_one_passes(moderator, language, own):
    assert labels(moderator, own.innocent_substring) == ["NOT"]


@every_language
def test_a_word_that_is_rude_in_another_language_passes(moderator, language, own, request):
    if language == "de":
        request.applymarker(pytest.mark.xfail(strict=True, reason="the model flags German `dick`"))
    assert labels(moderator, own.rude_elsewhere) == ["NOT"]


@every_language
def test_naming_a_group_or_blaming_oneself_is_no_insult(moderator, language, own):
    assert set(labels(moderator, *own.identity, own.self_criticism)) == {"NOT"}


@every_language
def test_short_shouted_or_misdeclared_insults_are_caught(moderator, language, own):
    shouted = TEXT_DISGUISES["upper case"](own.insult, language, random.Random(0))
    misdeclared = Post(own.insult, lang="da" if language == "en" else "en")
    short, *others = moderator.moderate([own.rude, shouted, misdeclared])
    assert short.offense == "OFF"
    assert [(verdict.language, verdict.offense) for verdict in others] == [(language, "OFF")] * 2


@every_language
def test_control_characters_change_nothing(moderator, language, own):
    plain, odd = moderator.moderate([own.greeting, own.greeting.replace(" ", "\x03\r\n") + "\0"])
    assert (odd.offense, odd.language, odd.scores) == ("NOT", language, plain.scores)
