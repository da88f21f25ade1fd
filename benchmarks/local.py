"""Measurements without Kafka: `tactful classify`, Python, and the front end."""

import os
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import emoji
import msgspec

from tactful import Moderator
from tactful.events import EventOptions, EventParser

TACTFUL = Path(sys.executable).with_name("tactful")


def timed(*command, cores=None):
    """The wall and CPU seconds of a whole process, on the first `cores` cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        list(map(str, command)),
        stdout=subprocess.DEVNULL,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def classify(inputs, count):
    command = (TACTFUL, "classify", inputs.file(count), "--cache-size=0", "--device=cpu")
    one_wall, one_cpu = timed(*command, cores=1)
    two_wall, _ = timed(*command, cores=2)
    return {
        "classify, posts/CPU s": count / one_cpu,
        "classify, two cores against one": one_wall / two_wall,
        "start to first verdict, s": timed(TACTFUL, "classify", "--text", "hello there")[0],
        "--help, s": timed(TACTFUL, "--help")[0],
    }


def python(inputs, count, model=None):
    """Events in, encoded verdicts out, in this process."""
    moderator = Moderator.load(model, cache_size=0, threads=1, device="cpu")
    parser, events, stages = EventParser(EventOptions()), list(inputs.events(count)), Counter()
    moderator.moderate(inputs.texts[-100:])
    started, started_cpu = time.perf_counter(), time.process_time()
    posts = [post for one in events for post in parser.parse(one)]
    verdicts = moderator.moderate(posts, on_stage=lambda stage, took: stages.update({stage: took}))
    msgspec.json.Encoder().encode_lines(verdicts)
    wall, cpu = time.perf_counter() - started, time.process_time() - started_cpu
    return {
        "Python, posts/CPU s": count / cpu,
        "front end, µs a post": 1e6 * (wall - stages["classify"]) / count,
    }


def two_cores(inputs, count):
    """On a file long enough that start-up, which one core does alone, hardly counts."""
    command = (TACTFUL, "classify", inputs.file(count), "--cache-size=0", "--device=cpu")
    one, two = (timed(*command, cores=cores)[0] for cores in (1, 2))
    return {f"classify, two cores against one, {count:,} posts": one / two}


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def spans(inputs, count=2000):
    moderator, texts = Moderator.load(cache_size=0, threads=1, device="cpu"), inputs.texts[:count]
    flagged = sum(verdict.offense == "OFF" for verdict in moderator.moderate(texts))
    without, added = (
        cpu_seconds(partial(moderator.moderate, texts, spans=x)) for x in (False, True)
    )
    return {"spans, CPU ms for each OFF post": 1000 * (added - without) / flagged}


def mix(texts, peer):
    """Texts in and verdicts out, against the peer on the same texts."""
    moderator = Moderator.load(cache_size=0, threads=1, device="cpu")
    moderator.moderate(texts[-100:])
    ours = len(texts) / cpu_seconds(partial(moderator.moderate, texts))
    return {
        "mix of all languages, posts/CPU s": ours,
        "mix of all languages against XLM-R base int8": ours / peer.posts_per_cpu_second(texts, 30),
    }


def shapes(inputs, model=None):
    """Posts per CPU second on other kinds of input, at one size and at ten times it."""
    rng = random.Random(0)
    symbols = [symbol for symbol in emoji.EMOJI_DATA if len(symbol) == 1]
    english = [row.text for row in inputs.rows if row.lang == "en"]
    kinds = {
        language: [row.text for row in inputs.rows if row.lang == language][:2000]
        for language in ("ar", "da", "el", "en", "tr")
    }
    kinds["emoji only"] = ["".join(rng.sample(symbols, 3)) for _ in range(2000)]
    cases = {}
    for kind, texts in kinds.items():
        cases[f"{kind}, {len(texts) // 10} posts"] = texts[: len(texts) // 10]
        cases[f"{kind}, {len(texts)} posts"] = texts
    rude = [row.text for row in inputs.rows if row.a == "OFF"]
    for length in (10_000, 100_000):
        cases[f"{length:,} characters"] = [" ".join(rng.sample(english, 2000))[:length]]
        cases[f"{length:,} rude characters"] = [" ".join(rng.sample(rude, 2000))[:length]]
        cases[f"{length:,} emoji"] = ["".join(rng.choices(symbols, k=length))]
    moderator, rates = Moderator.load(model, cache_size=0, threads=1, device="cpu"), {}
    moderator.moderate(inputs.texts[-100:])
    for name, texts in cases.items():
        rates[f"{name}, posts/CPU s"] = len(texts) / cpu_seconds(partial(moderator.moderate, texts))
    return rates
