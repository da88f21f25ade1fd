"""The shapes that producers send, each with its right outcome. All of them are invented."""

import json
from pathlib import Path


def _read(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_bytes().splitlines()]


CASES = _read("cases.jsonl")
# Each of these comes with the flags that it is read with.
MORE_CASES = _read("more_cases.jsonl")


def record_of(case):
    """The record's bytes: a string is the raw record, and null is a tombstone."""
    value = case["value"]
    if value is None:
        return None
    return value.encode() if isinstance(value, str) else json.dumps(value).encode()
