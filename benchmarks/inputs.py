"""The posts that every benchmark uses: real, never trained on, and with no repeats."""

import json
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from tactful.models.datasets.readers import read_dataset
from tactful.models.datasets.splits import split_key

CACHE = Path.home() / ".cache" / "tactful" / "benchmarks"


class Inputs:
    def __init__(self, data, folder):
        dataset = read_dataset(data)
        self.folder = folder
        # Ids repeat between languages.
        self.test = [replace(row, id=f"{row.lang}-{row.id}") for row in dataset.test if row.a]
        self.rows = list({split_key(row.text): row for row in self.test + dataset.dev}.values())
        for rows in (self.test, self.rows):
            random.Random(0).shuffle(rows)
        self.texts = [row.text for row in self.rows]
        # The Danish rows are forum comments, a few of them pages long.
        self.tweets = [row.text for row in self.rows if row.lang != "da"]

    def events(self, count, texts=None):
        """Plain events with new ids. Texts repeat only if there are too few."""
        texts = texts or self.texts
        return (event(str(n), texts[n % len(texts)]) for n in range(count))

    def file(self, count):
        path = self.folder / f"{count}.jsonl"
        if not path.exists():
            path.write_bytes(b"".join(line + b"\n" for line in self.events(count)))
        return path


def even_mix(inputs, files, each=1000):
    """Up to `each` test posts of every language in `inputs` and in `files`."""
    by_language = defaultdict(list)
    for row in (*inputs.test, *(row for file in files for row in read_dataset(file).test)):
        by_language[row.lang].append(row.text)
    texts = [text for own in by_language.values() for text in own[:each]]
    return random.Random(0).sample(texts, len(texts))


def event(id, text):
    return json.dumps({"id": id, "text": text}, ensure_ascii=False).encode()
