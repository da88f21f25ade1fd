"""The way in: a worker, or a supervisor of several, with its logs and its HTTP endpoint."""

from collections.abc import Mapping

from tactful.runtime.endpoint import serve_status
from tactful.runtime.loading import LoadLabeller, load_moderator
from tactful.runtime.logs import configure_logging
from tactful.runtime.supervisor import Supervisor
from tactful.worker.lifecycle import Worker
from tactful.worker.settings import WorkerSettings


def run_worker(
    settings: WorkerSettings,
    load: LoadLabeller = load_moderator,
    *,
    end_offsets: Mapping[int, int] | None = None,
) -> None:
    """Label posts until SIGTERM or SIGINT; raise a TactfulError if the model or the brokers fail.

    With `end_offsets`, by partition, it returns once everything before them is committed; a
    partition that is not named is not read. Call it once in a process, from the main thread.
    """
    configure_logging(settings)
    worker = (Supervisor if settings.processes > 1 else Worker)(settings, load, end_offsets)
    with serve_status(settings, worker.status):
        worker.run()
