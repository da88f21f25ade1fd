"""Sends the sample posts of `tactful demo` to a topic, over and over, until it is stopped.

python deploy/demo_producer.py BROKERS TOPIC
"""

import argparse
import random
import signal
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import msgspec
from confluent_kafka import Producer

from tactful.demo.session import SAMPLE_POSTS
from tactful.events.files import read_posts

POSTS_PER_SECOND = 50
# Rare enough to stay below the dead-letter alert.
ODD_RECORD_EVERY = 500


def records() -> Iterator[bytes]:
    """Posts with new ids. Now and then a dead letter and a skip, so that their panels fill too."""
    outcomes = (outcome for _, outcome in read_posts(SAMPLE_POSTS))
    texts = [post.text for outcome in outcomes if isinstance(outcome, list) for post in outcome]
    for number in count():
        if number % ODD_RECORD_EVERY == 0:
            yield b'{"id": "cut-short", "text": "this record ends too so'
            yield b'{"delete": {"status": {"id_str": "1"}}}'
        yield msgspec.json.encode({"id": uuid.uuid4().hex, "text": random.choice(texts)})


def main() -> None:
    parser = argparse.ArgumentParser(description="Send the sample posts until stopped.")
    parser.add_argument("brokers")
    parser.add_argument("topic")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    producer = Producer({"bootstrap.servers": args.brokers})
    with suppress(KeyboardInterrupt):
        for record in records():
            producer.produce(args.topic, record)
            producer.poll(0)
            time.sleep(1 / POSTS_PER_SECOND)
    producer.flush(5)


if __name__ == "__main__":
    main()
