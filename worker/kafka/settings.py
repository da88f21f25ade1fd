"""What a worker can be told about how its verdicts are keyed, and which group may write them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class DeliverySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    verdict_key: Literal["auto", "input", "id"] = Field(
        default="auto",
        description="key of a verdict: its input record's, or its post's id;"
        " auto is id if the output topic is compacted",
    )
    move_from: str | None = Field(
        default=None,
        description="the output topic that the group wrote to until now, if you mean to change it",
    )
