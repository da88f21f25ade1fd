import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from tactful.events import EventParser
from tactful.events.schemas import schema_files
from tactful.posts import Verdict

FOLDER = Path(__file__).parents[2] / "docs" / "schemas"
SCORES = {"OFF": 0.1, "TIN": None, "IND": None, "GRP": None, "OTH": None}
VERDICT = Verdict(1, "1", "scored", "en", "NOT", None, None, SCORES, None, None, "model@1")
FULL_VERDICT = replace(
    VERDICT,
    source={"topic": "t", "partition": 0, "offset": 1},
    action="block",
    policy="mine@1",
    term="hi",
    spans=[{"start": 0, "end": 2, "weight": 0.5}],
    text="hi",
    fields={"a": [1]},
)


def published(name):
    return json.loads((FOLDER / name).read_bytes())


def test_the_published_schemas_are_current():
    assert {file.name: file.read_text() for file in FOLDER.iterdir()} == schema_files(), (
        "run: python -m tactful.events.schemas docs/schemas"
    )


def test_the_verdict_schema_describes_what_is_written():
    is_valid = Draft202012Validator(published("verdict.json")).is_valid
    written = VERDICT.to_dict()
    assert is_valid(written)
    assert is_valid(FULL_VERDICT.to_dict())
    assert not is_valid(written | {"offense": "MAYBE"})
    for name in written.keys() - {"categories", "flags"}:
        assert not is_valid({key: value for key, value in written.items() if key != name})


def test_the_first_releases_verdicts_still_fit_the_schema():
    stored = Path(__file__).parents[1] / "stored" / "model-folder-1" / "blended.jsonl"
    validator = Draft202012Validator(published("verdict.json"))
    for line in stored.read_bytes().splitlines():
        validator.validate(json.loads(line))


@pytest.mark.parametrize(
    "event",
    [
        {"text": ""},
        {"id": 1, "text": "hi", "lang": None, "more": {}},
        {"id": "1"},
        {"id": 1.5, "text": "hi"},
        {"id": "1" * 1_001, "text": "hi"},
        {"text": 1},
    ],
)
def test_the_input_schema_agrees_with_the_parser(event):
    accepted = isinstance(EventParser().parse(json.dumps(event).encode()), list)
    assert Draft202012Validator(published("input.json")).is_valid(event) == accepted
