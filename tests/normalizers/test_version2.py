"""version2.json holds what the first release made of these texts."""

import json
from pathlib import Path

import pytest

from tactful.normalizers.version2 import clean, make_normalizer

SAMPLE = json.loads(Path(__file__).with_name("version2.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("row", SAMPLE["rows"], ids=lambda row: row["language"])
def test_the_output_is_the_first_releases(row):
    cleaned, language = clean(row["text"]), row["language"]
    assert cleaned == row["cleaned"]
    assert make_normalizer("social", language, SAMPLE["words"])(cleaned) == row["social"]
    assert make_normalizer("social", language)(cleaned) == row["social_without_words"]
    assert make_normalizer("paper", language)(cleaned) == row["paper"]
