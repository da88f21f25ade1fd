"""Avro and Protobuf through a schema registry. Needs the [registry] extra."""

from pathlib import Path
from typing import Final

AVRO_VERDICT: Final = Path(__file__).with_name("verdict.avsc")
