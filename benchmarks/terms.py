"""What a policy's terms cost for each post, by the length of the lists, in CPU time.

python -m benchmarks.terms POSTS [--quick]     # POSTS is a file that `tactful evaluate` reads
"""

import argparse
import random
import time
from pathlib import Path

from tactful.models.datasets.readers import read_examples
from tactful.models.policy.terms import Terms
from tactful.posts import MAX_POST_CHARACTERS

SIZES = (10, 1_000, 50_000)
# Repeated to the longest post. Each piece can start a term, or be read in several ways.
COSTLY = ("a ", "i!", "s*", "a 4 ", "s t ", "🍆")


def invent_terms(texts: list[str], count: int, rng: random.Random) -> list[str]:
    """Each starts like a word of the posts, which is the hard case. One in five is a phrase."""
    words = [word for text in texts for word in text.split() if word.isalpha() and len(word) > 3]

    def word() -> str:
        return rng.choice(words)[:5] + rng.choice(words)[-4:]

    terms: set[str] = set()
    while len(terms) < count:
        terms.add(word() if rng.random() < 0.8 else f"{rng.choice(words)} {word()}")
    return sorted(terms)


def seconds_to_read(terms: Terms, texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        terms.read(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--quick", action="store_true", help="500 posts, once")
    args = parser.parse_args()
    every = [row.text for row in read_examples(args.posts, require_labels=False)]
    texts, rounds = (every[:500], 1) if args.quick else (every, 5)
    costly = [(piece * MAX_POST_CHARACTERS)[:MAX_POST_CHARACTERS] for piece in COSTLY]

    print("list   terms  s to load  µs a post  s for the costliest post")
    for size in SIZES:
        invented = invent_terms(every, size, random.Random(size))
        for name, lists in {"allow": (invented, []), "deny": ([], invented)}.items():
            start = time.process_time()
            terms = Terms(*lists)
            load = time.process_time() - start
            each = min(seconds_to_read(terms, texts) for _ in range(rounds)) / len(texts)
            worst = max(seconds_to_read(terms, [text]) for text in costly)
            print(f"{name:<5} {size:>6} {load:>10.2f} {1e6 * each:>10.0f} {worst:>25.2f}")


if __name__ == "__main__":
    main()
