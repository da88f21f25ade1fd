"""Quix Streams doing the stream layer's work: parse a post, write its verdict, commit.

Arguments: brokers, input topic, output topic, group. It runs in an environment of its own.
"""

import sys

from quixstreams import Application

brokers, input_topic, output_topic, group = sys.argv[1:]
CATEGORIES = dict.fromkeys(("insult", "profanity", "threat", "hate", "sexual", "self_harm"), 0.0123)
app = Application(
    brokers,
    consumer_group=group,
    auto_offset_reset="earliest",
    auto_create_topics=False,
    loglevel="WARNING",
)


def verdict(post):
    return {
        "schema": 1,
        "id": post["id"],
        "status": "scored",
        "language": post.get("lang") or "en",
        "offense": "OFF" if "idiot" in post["text"] else "NOT",
        "targeting": None,
        "target": None,
        "scores": {"OFF": 0.0312, "TIN": None, "IND": None, "GRP": None, "OTH": None},
        "categories": CATEGORIES.copy(),
        "flags": [],
        "model": "stand-in@0",
        # Constants, which spares it a look-up that the worker makes.
        "source": {"topic": input_topic, "partition": 0, "offset": 123456},
    }


posts = app.dataframe(app.topic(input_topic))
posts.apply(verdict).to_topic(app.topic(output_topic), key=lambda row: row["id"].encode())
app.run()
