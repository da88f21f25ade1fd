"""Sends posts through the embedded broker and the worker, and collects what comes back."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Final

import msgspec

from tactful.demo.broker import EmbeddedBroker
from tactful.demo.display import Display
from tactful.demo.worker_process import WorkerProcess
from tactful.errors import TactfulError
from tactful.posts import Post

SAMPLE_POSTS: Final = Path(__file__).with_name("posts.jsonl")
_INPUT, _OUTPUT, _DEAD = "tweets", "tweets.labeled", "tweets.dead"
# The broker drops a partition's oldest records past about 5 MB, read or not. So the posts that
# have no verdict yet are kept well below that, in the input topic and in the output topic.
_MOST_OPEN_POSTS: Final = 4000
_MOST_OPEN_BYTES: Final = 2**20


class Session:
    def __init__(self, broker: EmbeddedBroker, worker: WorkerProcess, display: Display) -> None:
        self._broker, self._worker, self._display = broker, worker, display
        self._keys = count()
        # By record key: the post's text, and the size of its record.
        self._open: dict[bytes, tuple[str, int]] = {}
        self._open_bytes = 0

    def send(self, posts: Iterable[Post]) -> None:
        for post in posts:
            while len(self._open) >= _MOST_OPEN_POSTS or self._open_bytes >= _MOST_OPEN_BYTES:
                self._collect()
            key = b"%d" % next(self._keys)
            event = {"id": post.id, "text": post.text, "lang": post.lang}
            value = msgspec.json.encode(event | {"truncated": True} if post.truncated else event)
            self._broker.send(key, value)
            self._open[key] = post.text, len(value)
            self._open_bytes += len(value)

    def wait(self) -> None:
        """Return once each post's verdict has come back."""
        while self._open:
            self._collect()

    def idle(self, seconds: float) -> None:
        time.sleep(seconds)
        self._worker.check()

    def _collect(self) -> None:
        self._worker.check()
        arrived = []
        for record in self._broker.results(timeout=0.02):
            if record.topic() == _DEAD:
                raise TactfulError("the worker could not read a post that the demo sent")
            if (key := record.key()) in self._open:
                text, size = self._open.pop(key)
                self._open_bytes -= size
                arrived.append((int(key), record.value() or b"", text))
        for _, verdict, text in sorted(arrived):
            self._display.show(msgspec.json.decode(verdict), text)


@contextmanager
def start_session(
    worker_flags: Mapping[str, object], metrics_port: int | None, display: Display
) -> Iterator[Session]:
    with ExitStack() as stack:
        broker = EmbeddedBroker(_INPUT, [_OUTPUT, _DEAD])
        stack.callback(broker.close)
        display.note(f"embedded broker at {broker.address}; starting the worker")
        topics = {"input-topic": _INPUT, "output-topic": _OUTPUT, "dead-letter-topic": _DEAD}
        worker = WorkerProcess({"brokers": broker.address, **topics, **worker_flags}, metrics_port)
        stack.callback(worker.stop)
        worker.wait_until_ready()
        display.begin(worker.metrics_url)
        yield Session(broker, worker, display)
