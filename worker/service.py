"""The way in: a worker, or a supervisor of several, with its logs and its HTTP endpoint."""

from collections.abc import Mapping
from functools import partial

from tactful.runtime.endpoint import serve_status
from tactful.runtime.loading import LoadModerator, load_moderator
from tactful.runtime.logs import configure_logging
from tactful.runtime.supervisor import AskSupervisor, Service, Supervisor
from tactful.worker.lifecycle import Worker
from tactful.worker.settings import WorkerSettings


def run_worker(
    settings: WorkerSettings,
    load: LoadModerator = load_moderator,
    *,
    end_offsets: Mapping[int, int] | None = None,
) -> None:
    """Label posts until SIGTERM or SIGINT; raise a TactfulError if the model or the brokers fail.

    With `end_offsets`, by partition, it returns once everything before them is committed; a
    partition that is not named is not read. Call it once in a process, from the main thread.
    """
    configure_logging(settings)
    worker: Service
    if settings.processes > 1:
        make = partial(_make_worker, load, end_offsets)
        worker = Supervisor(settings, make, may_finish=end_offsets is not None)
    else:
        worker = Worker(settings, load, end_offsets)
    # A second worker on a host must start, but a port that the user chose is a promise.
    may_move = "metrics_port" not in settings.model_fields_set
    with serve_status(
        settings.metrics_host, settings.metrics_port, worker.status, may_move=may_move
    ):
        worker.run()


def _make_worker(
    load: LoadModerator,
    end_offsets: Mapping[int, int] | None,
    settings: WorkerSettings,
    _: AskSupervisor,
) -> Worker:
    return Worker(settings, load, end_offsets)
