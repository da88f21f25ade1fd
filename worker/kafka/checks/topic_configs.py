"""What the three topics' own settings would do to posts, verdicts and dead letters."""

from collections.abc import Iterator, Mapping
from typing import Final

from aiokafka import errors
from kafka.protocol.admin import DescribeConfigsRequest, DescribeConfigsResponse

from tactful.worker.kafka.checks.problems import Caution, Problem
from tactful.worker.kafka.checks.rights import Topic
from tactful.worker.patches.protocol import ForeignRequest, Send
from tactful.worker.settings import WorkerSettings

_TOPIC_RESOURCE: Final = 2
_KEYS: Final = ["cleanup.policy", "max.message.bytes", "min.insync.replicas"]
# A verdict takes about half of this, and so do a dead letter's own headers.
_LEAST_MESSAGE_BYTES: Final = 1024
_DEFAULT_MESSAGE_BYTES: Final = 1_048_588

Config = Mapping[str, str]


async def read_config(send: Send, topic: str) -> Config | None:
    """A topic's settings: None without the right to read them, and empty if the broker has none."""
    resource = DescribeConfigsRequest.DescribeConfigsResource(
        resource_type=_TOPIC_RESOURCE, resource_name=topic, configuration_keys=_KEYS
    )
    request = DescribeConfigsRequest(resources=[resource])
    try:
        [result] = (
            await send(ForeignRequest(request, DescribeConfigsResponse, range(1, 5)))
        ).results
    except errors.IncompatibleBrokerVersion:
        return {}
    if errors.for_code(result.error_code) is errors.TopicAuthorizationFailedError:
        return None
    return {entry.name: entry.value for entry in result.configs if entry.value}


def is_compacted(config: Config | None) -> bool:
    return "compact" in (config or {}).get("cleanup.policy", "")


def check_configs(
    settings: WorkerSettings, topics: Mapping[str, Topic], configs: Mapping[str, Config | None]
) -> Iterator[Problem | Caution]:
    """What is wrong with the topics that exist, as far as the broker tells."""
    yield from _check_compaction(settings, configs)
    yield from _check_sizes(settings, configs)
    for name in (settings.output_topic, settings.dead_letter_topic):
        if name in topics:
            yield from _check_replicas(name, topics[name], configs[name] or {})


def _check_compaction(
    settings: WorkerSettings, configs: Mapping[str, Config | None]
) -> Iterator[Problem | Caution]:
    source, output, dead = settings.input_topic, settings.output_topic, settings.dead_letter_topic
    if is_compacted(configs.get(source)):
        yield Caution(
            f"topic {source} is compacted, so a post may be erased before it is read"
            " if a later record has its key."
        )
    if settings.verdict_key == "auto" and configs.get(output, {}) is None:
        yield Caution(
            f"cannot tell if topic {output} is compacted, which would erase verdicts that share a"
            " key. Allow DescribeConfigs on it, or set --verdict-key: id if it is, else input."
        )
    if settings.verdict_key == "input" and is_compacted(configs.get(output)):
        yield Caution(
            f"topic {output} is compacted, so with --verdict-key input it keeps only the last"
            " verdict for each input key."
        )
    if is_compacted(configs.get(dead)):
        yield Problem(
            "wrong topic setting",
            f"topic {dead} is compacted, so it would refuse a dead letter with no key and erase"
            " those that share one. Set its cleanup.policy to delete.",
        )


def _check_sizes(
    settings: WorkerSettings, configs: Mapping[str, Config | None]
) -> Iterator[Caution]:
    limits = {
        name: int(config["max.message.bytes"])
        for name, config in configs.items()
        if config and "max.message.bytes" in config
    }
    output, dead = settings.output_topic, settings.dead_letter_topic
    if limits.get(output, _DEFAULT_MESSAGE_BYTES) < _LEAST_MESSAGE_BYTES:
        yield Caution(
            f"topic {output} takes at most {limits[output]:,} bytes, so verdicts may become dead"
            " letters. Raise its max.message.bytes."
        )
    largest_input = limits.get(settings.input_topic, _LEAST_MESSAGE_BYTES)
    if limits.get(dead, largest_input) < largest_input:
        yield Caution(
            f"topic {dead} takes at most {limits[dead]:,} bytes, so a larger dead letter is cut and"
            f" cannot be replayed. Raise its max.message.bytes above {largest_input:,}."
        )


def _check_replicas(name: str, topic: Topic, config: Config) -> Iterator[Caution]:
    needed = int(config.get("min.insync.replicas", 0))
    if needed > topic.fewest_in_sync:
        yield Caution(
            f"topic {name} has min.insync.replicas={needed}, but a partition with"
            f" {topic.fewest_in_sync} in sync, so the brokers may refuse every write to it."
        )
    elif topic.brokers >= 3 and (topic.replicas < 3 or needed == 1):
        yield Caution(
            f"a broker that fails can take confirmed writes to topic {name} with it."
            " Give the topic three replicas and min.insync.replicas=2."
        )
