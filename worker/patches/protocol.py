"""The requests and error codes that aiokafka lacks, taken from kafka-python's copy of the protocol.

aiokafka's Metadata request is too old to give a topic's id or rights, and it has no request for the
end of a leader epoch. Sending kafka-python's on aiokafka's connections keeps to one way to log in.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

from aiokafka import errors
from aiokafka.protocol.api import RequestStruct
from kafka.errors import kafka_errors

# Sends a request to a broker, and gives the response.
Send: TypeAlias = Callable[[Any], Awaitable[Any]]


class ForeignRequest:
    """A request of kafka-python's, in the shape that an aiokafka connection sends.

    Sending it raises IncompatibleBrokerVersion if the broker speaks none of the `versions`.
    """

    build_request_header = RequestStruct.build_request_header
    parse_response_header = RequestStruct.parse_response_header

    def __init__(self, request: Any, response_type: Any, versions: range) -> None:
        self._request, self._response_type, self._versions = request, response_type, versions
        self.API_KEY = request.API_KEY

    def prepare(self, offered: Mapping[int, tuple[int, int]]) -> "ForeignRequest":
        lowest, highest = offered.get(self.API_KEY, (0, -1))
        if not (shared := [one for one in self._versions if lowest <= one <= highest]):
            raise errors.IncompatibleBrokerVersion(self._request.name)
        self.API_VERSION = version = max(shared)
        self.FLEXIBLE_VERSION = self._request.flexible_version_q(version)
        self.RESPONSE_TYPE = self._response_type[version]
        return self

    def encode(self) -> bytes:
        return bytes(self._request.encode(self.API_VERSION))


def missing_errors() -> dict[int, type]:
    """By code, the errors that aiokafka calls unknown, or gives up at though Kafka says retry."""
    missing = {}
    for code, error in kafka_errors.items():
        known = errors.kafka_errors.get(code)
        if code and (known is None or (error.retriable and not known.retriable)):
            names = "errno", "message", "retriable", "invalid_metadata"
            facts = {name: getattr(error, name) for name in names}
            missing[code] = type(error.__name__, (known or errors.BrokerResponseError,), facts)
    return missing
