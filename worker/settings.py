"""Everything that a worker can be told, by flag or as TACTFUL_<NAME>."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from tactful.events.codecs import CodecSettings
from tactful.runtime.settings import BatchSize, RuntimeSettings
from tactful.worker.kafka.settings import DeliverySettings
from tactful.worker.security.connection import ConnectionSettings

TopicName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class WorkerSettings(RuntimeSettings, CodecSettings, ConnectionSettings, DeliverySettings):
    model_config = RuntimeSettings.model_config

    input_topic: TopicName = Field(default="tweets", description="topic with the posts")
    output_topic: TopicName = Field(default="tweets.labeled", description="topic for verdicts")
    dead_letter_topic: TopicName = Field(
        default="tweets.dead", description="topic for records that cannot be read"
    )
    group: str = Field(
        default="tactful",
        min_length=1,
        description="consumer group; a new one starts at the earliest offset",
    )
    topic_partitions: int | None = Field(
        default=None,
        ge=1,
        description="partitions of a topic that the worker has to create"
        " (default: the cluster's, or one for each of several processes)",
    )
    # Above the server's, as each fetch has a fixed cost of about a millisecond.
    batch_size: BatchSize = 4096
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = Field(
        default="none", description="codec for verdicts and dead letters"
    )
    metrics_host: str = Field(
        default="127.0.0.1", description="address that serves /metrics, /healthz and /readyz"
    )
    metrics_port: int = Field(
        default=9464, ge=0, le=65_535, description="port for the same; 0 takes a free one"
    )
    connect_timeout: float = Field(
        default=15, gt=0, le=3600, description="seconds to keep trying the brokers at the start"
    )
    session_timeout: float = Field(
        default=8,
        ge=6,
        le=300,
        description="seconds after which the group gives a silent worker's partitions to others",
    )

    @model_validator(mode="after")
    def _check_topics_differ(self) -> Self:
        if len({self.input_topic, self.output_topic, self.dead_letter_topic}) < 3:
            raise ValueError("the input, output and dead-letter topics must all be different")
        return self
