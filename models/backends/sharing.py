"""One process owns the GPU, and runs together what many front-end processes send it.

They need neither torch nor a copy of the weights. They reach it through a socket in a folder that
only this user can open.
"""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Connection, Listener, wait
from pathlib import Path
from typing import Any, Final

import numpy as np

from tactful.errors import TactfulError
from tactful.models.backends import SOCKET_VARIABLE, Backend, has_gpu_driver, open_local_backend
from tactful.models.backends.batching import Packed
from tactful.models.backends.exits import Logits
from tactful.models.bundles.folder import Bundle
from tactful.models.clock import Progress, ignore
from tactful.models.options import Device

_POLL_SECONDS: Final = 0.2

OpenBackend = Callable[[Bundle], Backend]


@contextmanager
def shared_gpu(device: Device, open_backend: OpenBackend | None = None) -> Iterator[None]:
    """Processes started inside this block share one that owns the GPU, if there is one to own."""
    if open_backend is None and (device == "cpu" or not has_gpu_driver()):
        yield
        return
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        address, (ours, theirs) = str(Path(folder, "gpu")), context.Pipe()
        owner = context.Process(target=_own, args=(address, theirs, open_backend), daemon=True)
        owner.start()
        theirs.close()
        try:
            with suppress(EOFError):  # With no GPU after all, each process finds that out too.
                os.environ[SOCKET_VARIABLE] = ours.recv()
            yield
        finally:
            os.environ.pop(SOCKET_VARIABLE, None)
            owner.kill()
            owner.join()


class SharedBackend:
    """Each thread has a connection of its own, so that a long call holds up no other."""

    def __init__(self, address: str, bundle: Bundle) -> None:
        self._address, self._bundle = address, bundle
        self._local = threading.local()
        self._memory = 0
        self.logits(Packed.of([[0, 0]]))

    def logits(self, sequences: Packed, on_progress: Progress = ignore) -> Logits:
        try:
            if not hasattr(self._local, "connection"):
                self._local.connection = Client(self._address)
                self._local.connection.send(self._bundle)
            self._local.connection.send((sequences.ids.astype(np.int32), sequences.lengths))
            answer = self._local.connection.recv()
        except (EOFError, OSError):
            raise TactfulError("The process that owns the GPU has stopped.") from None
        if isinstance(answer, TactfulError):
            raise answer
        logits, self._memory = answer
        on_progress()
        return np.asarray(logits)

    def salience(self, sequence: Packed) -> None:
        """On a GPU, leaving out every word in turn is one call."""

    def gpu_memory_bytes(self) -> int:
        return self._memory


def _own(address: str, parent: Connection, open_backend: OpenBackend | None) -> None:
    # A stop reaches the whole group, but the front ends still need answers while they finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    if open_backend is None:
        import torch

        if not torch.cuda.is_available():
            return
    owner = _Owner(open_backend or (lambda bundle: open_local_backend(bundle, "cuda", 1)))
    with Listener(address, backlog=256) as listener:
        threading.Thread(target=owner.accept, args=[listener], daemon=True).start()
        parent.send(address)
        while not parent.poll():  # It reads as ended when the parent has died.
            owner.answer_all_waiting()


class _Owner:
    def __init__(self, open_backend: OpenBackend) -> None:
        self._open_backend = open_backend
        self._backends: dict[str, Backend] = {}
        # Each front end's model, and that model's id.
        self._clients: dict[Any, tuple[Bundle, str]] = {}

    def accept(self, listener: Listener) -> None:
        while True:
            with suppress(EOFError, OSError):
                connection = listener.accept()
                bundle = connection.recv()
                self._clients[connection] = bundle, bundle.id

    def answer_all_waiting(self) -> None:
        by_model: dict[str, dict[Any, Packed]] = defaultdict(dict)
        client: Any
        for client in wait(list(self._clients), _POLL_SECONDS):
            try:
                by_model[self._clients[client][1]][client] = Packed(*client.recv())
            except (EOFError, OSError):
                del self._clients[client]
        for requests in by_model.values():
            bundle, id = self._clients[next(iter(requests))]
            answers = self._answer(bundle, id, list(requests.values()))
            for client, answer in zip(requests, answers, strict=True):
                with suppress(OSError):
                    client.send(answer)

    def _answer(self, bundle: Bundle, id: str, requests: list[Packed]) -> list[object]:
        try:
            if id not in self._backends:
                self._backends[id] = self._open_backend(bundle)
        except TactfulError as error:
            return [error] * len(requests)
        backend = self._backends[id]
        ids = np.concatenate([one.ids for one in requests], dtype=np.int64)
        logits = backend.logits(Packed(ids, np.concatenate([one.lengths for one in requests])))
        parts = np.split(logits, np.cumsum(list(map(len, requests)))[:-1])
        memory = backend.gpu_memory_bytes()
        return [(part, memory) for part in parts]
