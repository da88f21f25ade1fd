"""What a worker or a server needs from a model. `Moderator` is the one that it ships with."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Final, Protocol, TypeAlias

from tactful.models.options import ModeratorOptions
from tactful.posts import Post, Verdict

log = logging.getLogger(__name__)

_POLICY_SECONDS: Final = 2


class ServedModerator(Protocol):
    @property
    def model_id(self) -> str: ...
    @property
    def languages(self) -> tuple[str, ...]: ...
    @property
    def categories(self) -> Mapping[str, float]: ...
    @property
    def policy_id(self) -> str | None: ...
    @property
    def policy_error(self) -> str | None: ...
    @property
    def cache_hits(self) -> int: ...
    @property
    def cache_misses(self) -> int: ...

    def gpu_memory_bytes(self) -> int: ...

    def refresh_policy(self) -> None: ...

    def moderate(
        self,
        posts: Sequence[Post],
        *,
        on_stage: Callable[[str, float], None] | None = None,
        spans: bool = False,
    ) -> list[Verdict]: ...


# With several processes this is pickled, so it has to be a module's function or class.
LoadModerator: TypeAlias = Callable[[ModeratorOptions], ServedModerator]


def load_moderator(options: ModeratorOptions) -> ServedModerator:
    """A warm moderator that follows its policy file for as long as the process lives."""
    # Imported here, so that a supervisor of several processes loads no model runtime.
    from tactful.models.moderator import Moderator

    moderator = Moderator(options)
    moderator.warm_up()
    if options.policy:
        threading.Thread(target=_follow_policy, args=[moderator], daemon=True).start()
    return moderator


def _follow_policy(moderator: ServedModerator) -> None:
    logged = None
    while True:
        policy, error = state = moderator.policy_id, moderator.policy_error
        if state != logged:
            logged = state
            if error:
                log.error("keeping policy %s: %s", policy, error)
            else:
                log.info("policy %s is in force", policy)
        time.sleep(_POLICY_SECONDS)
        try:
            moderator.refresh_policy()
        except Exception:
            log.exception("could not look for a new policy")
