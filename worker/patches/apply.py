"""The one call that changes aiokafka: its clients build these parts themselves, by name."""

from functools import cache
from typing import Final

from aiokafka import conn, errors
from aiokafka.consumer import consumer, fetcher
from aiokafka.producer import producer

from tactful.worker.patches.coordinator import Coordinator
from tactful.worker.patches.fetching import Fetcher
from tactful.worker.patches.producing import Sequences
from tactful.worker.patches.protocol import missing_errors
from tactful.worker.patches.sasl import Connection
from tactful.worker.patches.unpacking import Batches, PartitionRecords

# Each replacement's docstring has its reason.
REPLACEMENTS: Final = (
    (conn, "AIOKafkaConnection", Connection),
    (consumer, "Fetcher", Fetcher),
    (consumer, "GroupCoordinator", Coordinator),
    (fetcher, "MemoryRecords", Batches),
    (fetcher, "PartitionRecords", PartitionRecords),
    (producer, "TransactionManager", Sequences),
)


@cache
def apply_patches() -> None:
    """Change aiokafka for the whole process. It is called before a client is first set up."""
    for module, name, replacement in REPLACEMENTS:
        setattr(module, name, replacement)
    errors.kafka_errors.update(missing_errors())
