"""Turns a record's bytes into posts, a skip or a reject. Imports no Kafka client."""

from tactful.events.options import EventOptions
from tactful.events.outcomes import (
    REJECT_REASONS,
    SKIP_REASONS,
    Outcome,
    RegistryError,
    Reject,
    Skip,
)
from tactful.events.parser import EventParser

__all__ = [
    "REJECT_REASONS",
    "SKIP_REASONS",
    "EventOptions",
    "EventParser",
    "Outcome",
    "RegistryError",
    "Reject",
    "Skip",
]
