"""The loaded model as the endpoints see it: behind the batcher, and counted."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from typing_extensions import TypedDict

from tactful.errors import TactfulError
from tactful.models.policy.file import Rule
from tactful.posts import Post, Verdict
from tactful.runtime.batcher import Batcher, Overloaded
from tactful.runtime.loading import ServedModerator
from tactful.server.errors import RequestError
from tactful.server.metrics import ServerMetrics


class DescribedModerator(ServedModerator, Protocol):
    @property
    def rules(self) -> Mapping[str, Rule]: ...


class LanguageThresholds(TypedDict):
    """A post is OFF from `threshold` up, and blocked from `block` up."""

    threshold: float
    block: float | None


class ModelDescription(TypedDict):
    """The model, and the thresholds that are in force for each language and each category."""

    model: str
    policy: str | None
    languages: dict[str, LanguageThresholds]
    categories: dict[str, float]


class ServedModel:
    def __init__(
        self, moderator: DescribedModerator, batcher: Batcher, metrics: ServerMetrics
    ) -> None:
        self._moderator, self._batcher, self.metrics = moderator, batcher, metrics
        self.model_id, self.languages = moderator.model_id, moderator.languages
        self.categories: Collection[str] = frozenset(moderator.categories)

    async def moderate(
        self, posts: Sequence[Post], *, spans: bool = False, counted: bool = True
    ) -> list[Verdict]:
        try:
            verdicts = await self._batcher.moderate(posts, spans)
        except Overloaded:
            raise RequestError("overloaded", "Too many posts are waiting for the model.") from None
        except TactfulError:  # The batcher has logged it.
            raise RequestError("internal", "The model failed. The server's log has why.") from None
        if counted:
            self.metrics.note_verdicts(verdicts)
        return verdicts

    def describe(self) -> ModelDescription:
        moderator = self._moderator
        return {
            "model": self.model_id,
            "policy": moderator.policy_id,
            "languages": {
                code: {"threshold": rule.threshold, "block": rule.block}
                for code, rule in moderator.rules.items()
            },
            "categories": dict(moderator.categories),
        }
