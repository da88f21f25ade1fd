"""Debezium's change events, whole or flattened by its ExtractNewRecordState transform."""

from typing import Final

from tactful.events.decoding import Event, as_event
from tactful.events.outcomes import Skip

# What stands in for a long PostgreSQL column that an update did not touch.
UNAVAILABLE_VALUE: Final = "__debezium_unavailable_value"
_WITHOUT_A_ROW: Final = {"d": Skip("delete"), "t": Skip("notice"), "m": Skip("notice")}


def _is_change(event: Event) -> bool:
    source = event.get("source")
    return isinstance(event.get("op"), str) and isinstance(source, dict) and "connector" in source


def open_change(layers: list[Event]) -> list[Event] | Skip:
    """The layers, with the changed row as the innermost. Other events pass as they are."""
    event = layers[0]
    if event.get("__deleted") in ("true", True):
        return Skip("delete")
    if not _is_change(event):
        return layers
    if event["op"] in _WITHOUT_A_ROW:
        return _WITHOUT_A_ROW[event["op"]]
    if event.get("after") is None:
        return layers
    event["after"] = as_event(event["after"])  # MongoDB's is a JSON string.
    return [event["after"], *layers]
