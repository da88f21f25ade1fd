import pytest

from tactful.models.datasets.identity import identity_sentences


def wordings(sentences):
    return {sentence.text.casefold().rstrip(".!") for sentence in sentences}


@pytest.mark.parametrize("lang", ["ar", "da", "el", "en", "tr"])
def test_both_parts_are_filled_labelled_and_kept_apart(lang):
    train, test = (
        [sentence for sentence in identity_sentences(part) if sentence.lang == lang]
        for part in ("train", "test")
    )
    for part in (train, test):
        assert not [sentence.text for sentence in part if set(sentence.text) & set("{}")]
        assert {sentence.offensive for sentence in part} == {True, False}
        assert len(wordings(part)) == len(part)

    # Test templates take the training terms too, so a shared template would share a sentence.
    trained_terms = {sentence.term for sentence in train}
    assert trained_terms < {sentence.term for sentence in test}
    assert wordings(train).isdisjoint(wordings(test))
