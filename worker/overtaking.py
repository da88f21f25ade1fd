"""Lets short posts pass long ones on their way to the output, unless they share a key.

A chunk is split into a part for each of the batcher's lanes. A post goes in the lane of its length,
or in a slower one if an earlier post with its key is still there. A part is let through only after
the earlier parts of its own lane and of the faster ones, so each key keeps its order.
"""

import asyncio
from dataclasses import dataclass, field
from itertools import compress
from typing import Final

from tactful.runtime.batcher import LANE_LIMITS, lane_of
from tactful.worker.parsed_chunk import ParsedChunk

# A stop or a rebalance waits for the slow parts, so only a few seconds of them may pile up.
_MOST_SLOW_CHARACTERS: Final = 300_000
# A post keeps its whole record in memory, which is counted at this many bytes to a character.
_BYTES_PER_CHARACTER: Final = 16


@dataclass(eq=False, repr=False)
class Part:
    lane: int
    parsed: ParsedChunk
    # The parts that have to be let through first.
    after: list[asyncio.Event]
    # In characters; not counted in the first lane.
    weight: int = 0
    is_through: asyncio.Event = field(default_factory=asyncio.Event)


class Overtaking:
    def __init__(self) -> None:
        self._latest: dict[int, asyncio.Event] = {}
        # For each key in a slow lane, the last part that has it.
        self._held: dict[bytes, Part] = {}
        self._slow_weight = 0

    @property
    def is_crowded(self) -> bool:
        """Whether long posts arrive faster than they are judged."""
        return self._slow_weight > _MOST_SLOW_CHARACTERS

    def split(self, parsed: ParsedChunk) -> list[Part]:
        """The parts, in the order in which they will be let through. Call it in input order.

        The first has the skips and the dead letters, and is there even if it has no post.
        """
        lanes = self._slow_lanes(parsed)
        if not lanes:
            return [self._open(0, parsed)]
        rest = parsed.take(list(lanes))
        parts, left = [self._open(0, parsed)], list(lanes.values())
        for lane in sorted(set(left)):
            own = rest.take([index for index, its in enumerate(left) if its == lane])
            parts.append(self._open(lane, own))
            left = [its for its in left if its != lane]
        return parts

    async def let_through(self, part: Part) -> None:
        """Wait for the part's turn. The caller has to queue it for output before it yields."""
        for earlier in part.after:
            await earlier.wait()
        if part.lane:
            self._slow_weight -= part.weight
            for key in part.parsed.keys:
                if self._held.get(key) is part:
                    del self._held[key]
        part.is_through.set()

    def _slow_lanes(self, parsed: ParsedChunk) -> dict[int, int]:
        """By index, the lane of each post that does not take the first."""
        posts, keys, short = parsed.posts, parsed.keys, LANE_LIMITS[0]
        slow_keys = set(compress(keys, [len(post.text) > short for post in posts]))
        if self._held:
            slow_keys.update(filter(self._held.__contains__, keys))
        if not slow_keys:
            return {}
        slowest = {key: self._held[key].lane if key in self._held else 0 for key in slow_keys}
        lanes = {}
        for index, key in compress(enumerate(keys), map(slowest.__contains__, keys)):
            if lane := max(lane_of(posts[index]), slowest[key]):
                lanes[index] = slowest[key] = lane
        return lanes

    def _open(self, lane: int, parsed: ParsedChunk) -> Part:
        part = Part(lane, parsed, [last for own, last in self._latest.items() if own <= lane])
        self._latest[lane] = part.is_through
        if lane:
            characters = sum(len(post.text) for post in parsed.posts)
            record_bytes = sum(len(record.value or b"") for record in parsed.records)
            part.weight = characters + record_bytes // _BYTES_PER_CHARACTER
            self._slow_weight += part.weight
            self._held.update(dict.fromkeys(parsed.keys, part))
        return part
