"""The server's own metrics. Label values come from small fixed sets, never from a request."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from prometheus_client import Counter as PrometheusCounter
from prometheus_client import Gauge

from tactful.posts import Verdict
from tactful.runtime.histogram import BulkHistogram
from tactful.runtime.loading import ServedModerator
from tactful.runtime.metrics import SECONDS, ModerationMetrics
from tactful.server.transport.connections import Connections

_CODES: Final = (200, 400, 401, 403, 408, 413, 415, 429, 500, 503)
_MOST_UNCOUNTED: Final = 256


class ServerMetrics(ModerationMetrics):
    """Counting costs as much as answering, so notes are kept and counted together by `flush`.

    Only the event loop's thread may note or flush.
    """

    def __init__(
        self, moderator: ServedModerator, apis: Sequence[str], connections: Connections
    ) -> None:
        super().__init__(moderator)
        self._requests = PrometheusCounter(
            "tactful_http_requests", "Requests answered.", ["api", "code"], registry=self.registry
        )
        for api in apis:
            for code in _CODES:
                self._requests.labels(api, code)
        self._latency = BulkHistogram(
            "tactful_http_request_seconds",
            "From a request's last byte to its answer, for those with code 200.",
            SECONDS,
            api=apis,
        )
        self.registry.register(self._latency)
        Gauge("tactful_http_connections", "Open connections.", registry=self.registry).set_function(
            lambda: len(connections)
        )
        Gauge(
            "tactful_http_queue_requests", "Requests waiting for the model.", registry=self.registry
        ).set_function(lambda: connections.busy)
        self._answers: Counter[tuple[str, int]] = Counter()
        self._seconds: dict[str, list[float]] = {api: [] for api in apis}
        self._verdicts: list[Verdict] = []

    def note_answer(self, api: str, code: int) -> None:
        self._answers[api, code] += 1

    def note_seconds(self, api: str, seconds: float) -> None:
        self._seconds[api].append(seconds)

    def note_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        self._verdicts += verdicts
        if len(self._verdicts) > _MOST_UNCOUNTED:
            self.flush()

    def flush(self) -> None:
        for labels, count in self._answers.items():
            self._requests.labels(*labels).inc(count)
        for api, seconds in self._seconds.items():
            if seconds:
                self._latency.observe(seconds, api)
                seconds.clear()
        self.count_verdicts(self._verdicts)
        self._answers.clear()
        self._verdicts.clear()
