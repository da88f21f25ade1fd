"""The Faust app: one agent, whose events are chunks of records."""

from collections.abc import Callable
from typing import Any, Final

from tactful.worker.kafka.reader import Reader
from tactful.worker.kafka.records import Chunk
from tactful.worker.patches.transport import ChunkApp, ChunkSchema

_COMMIT_SECONDS: Final = 1.0

# Gets a chunk, and the function to call when everything from it is confirmed.
Submit = Callable[[Chunk, Callable[[], object]], None]


class ModerationApp(ChunkApp):
    """Hands every chunk of a topic to `submit`, and any error to `on_failure`.

    It runs until the process ends: to stop work, drain the reader.
    """

    def __init__(
        self,
        topic: str,
        reader: Reader,
        submit: Submit,
        on_failure: Callable[[BaseException], None],
    ) -> None:
        super().__init__(
            topic,
            reader,
            on_failure,
            broker_commit_interval=_COMMIT_SECONDS,
            stream_buffer_maxsize=2**20,  # The reader bounds the work; a full buffer would stall.
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )

        async def moderate(stream: Any) -> None:
            try:
                async for event in stream.noack().events():
                    submit(event.value, event.ack)
            except Exception as error:
                on_failure(error)  # Faust would restart the agent and go on past the chunk.

        self.agent(self.topic(topic, schema=ChunkSchema()), name="moderate")(moderate)
