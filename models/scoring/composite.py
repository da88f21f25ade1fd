"""What every classifier that is made of others needs."""

from collections.abc import Sequence

from tactful.models.bundles.manifest import Manifest
from tactful.models.scoring.classifier import Classifier, Clean


class Composite:
    def __init__(self, id: str, manifest: Manifest, parts: Sequence[Classifier]) -> None:
        self.id, self.manifest = id, manifest
        self._parts = parts
        # Parts that clean differently each get the text as it was written.
        cleaners = {part.clean for part in parts}
        self.clean: Clean = cleaners.pop() if len(cleaners) == 1 else str

    @property
    def cache_hits(self) -> int:
        return sum(part.cache_hits for part in self._parts)

    @property
    def cache_misses(self) -> int:
        return sum(part.cache_misses for part in self._parts)

    def gpu_memory_bytes(self) -> int:
        return max(part.gpu_memory_bytes() for part in self._parts)

    def _cleaned_for(self, part: Classifier, texts: Sequence[str]) -> Sequence[str]:
        return texts if part.clean is self.clean else list(map(part.clean, texts))
