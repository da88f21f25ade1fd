"""The part of a topic that `backfill` or `dead-letters` is asked to work on."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from tactful.worker.dead_letters import DEAD_LETTER_REASONS


def _read_time(value: object) -> datetime:
    """pydantic itself would take 20260301 for a count of seconds."""
    try:
        time = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("give a time such as 2026-03-01 or 2026-03-01T14:30+01:00") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


Time = Annotated[datetime, BeforeValidator(_read_time)]
Offset = Annotated[str, StringConstraints(pattern=r"^([0-9]{1,9}:)?[0-9]{1,18}$")]


def milliseconds(time: datetime) -> int:
    """As Kafka counts time. It gives negative numbers other meanings."""
    return max(0, round(time.timestamp() * 1000))


class TimeRange(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    since: Time | None = Field(
        default=None, description="from this time on, such as 2026-03-01T14:30; UTC if no zone"
    )
    until: Time | None = Field(default=None, description="up to this time, but not at it")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("--since must be before --until")
        return self


class BackfillRange(TimeRange):
    partition: list[Annotated[int, Field(ge=0)]] = Field(
        default=[], description="read only this partition; repeatable"
    )
    start_offset: list[Offset] = Field(
        default=[], description="first offset, as OFFSET or PARTITION:OFFSET; repeatable"
    )
    end_offset: list[Offset] = Field(
        default=[], description="offset to stop before, in the same form; repeatable"
    )
    run: str = Field(
        default="", description="any new word here labels a range again, instead of resuming it"
    )

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if (self.since and self.start_offset) or (self.until and self.end_offset):
            raise ValueError("give each end of the range as a time or as offsets, not as both")
        for partition in {None, *self.named_partitions}:
            start, end = self.offsets_of(partition)
            if start is not None and end is not None and start > end:
                raise ValueError("--start-offset must not be past --end-offset")
        return self

    @property
    def named_partitions(self) -> set[int]:
        named = _by_partition([*self.start_offset, *self.end_offset])
        return {*self.partition, *(partition for partition in named if partition is not None)}

    def offsets_of(self, partition: int | None) -> tuple[int | None, int | None]:
        """The start and the end that were given for a partition, or else for all."""
        starts, ends = _by_partition(self.start_offset), _by_partition(self.end_offset)
        return starts.get(partition, starts.get(None)), ends.get(partition, ends.get(None))


class LetterFilter(TimeRange):
    reason: list[str] = Field(default=[], description="only letters with this reason; repeatable")
    letter: list[Annotated[str, StringConstraints(pattern=r"^[0-9]+:[0-9]+$")]] = Field(
        default=[], description="only the letter at PARTITION:OFFSET, as listed; repeatable"
    )
    limit: int | None = Field(default=None, ge=1, description="list or replay at most this many")
    max_attempts: int = Field(
        default=3, ge=1, description="do not replay a record that has failed this often"
    )

    @field_validator("reason")
    @classmethod
    def _check_reasons(cls, reasons: list[str]) -> list[str]:
        if not set(reasons) <= set(DEAD_LETTER_REASONS):
            raise ValueError(f"the reasons are {', '.join(DEAD_LETTER_REASONS)}")
        return reasons


def _by_partition(offsets: list[str]) -> dict[int | None, int]:
    pairs = (offset.rpartition(":") for offset in offsets)
    return {int(partition) if partition else None: int(offset) for partition, _, offset in pairs}
