"""What a worker or a server needs from a model. `Moderator` is the one that it ships with."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

from tactful.models.options import ModeratorOptions
from tactful.posts import Post, Verdict


class ServedModerator(Protocol):
    @property
    def model_id(self) -> str: ...
    @property
    def languages(self) -> tuple[str, ...]: ...
    @property
    def cache_hits(self) -> int: ...
    @property
    def cache_misses(self) -> int: ...

    def gpu_memory_bytes(self) -> int: ...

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
    # Imported here, so that a supervisor of several processes loads no model runtime.
    from tactful.models.moderator import Moderator

    moderator = Moderator(options)
    moderator.warm_up()
    return moderator
