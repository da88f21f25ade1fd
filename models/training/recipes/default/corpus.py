"""Gathers the rows that the default model learns from."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tactful.errors import DataError, UsageError
from tactful.models import datasets
from tactful.models.datasets.identity import identity_sentences
from tactful.models.datasets.readers import Example, read_dataset, read_examples
from tactful.models.datasets.splits import split_key
from tactful.models.training.recipes.default.teachers import graded, taught
from tactful.models.training.settings import DefaultSettings
from tactful.models.training.weak_labels import read_weak, sample

TEMPLATES = "identity templates (model-labelled)"
_WRITTEN = datasets.FOLDER / "written"
# There is more to learn from many templates than from each one with every term.
_FILLED_SHARE = 0.12
_MOST_REPEATS = 3
_MOST_UNLABELLED = 40_000  # per language


@dataclass(frozen=True)
class Corpus:
    main: list[Example]
    # Everything else with a label, by where it came from.
    added: dict[str, list[Example]]
    dev: list[Example]
    # Model-labelled, and from other sources than `dev`.
    graded_dev: list[Example]
    unlabelled: dict[str, list[str]]
    # Every template with every term. The network has time for only a sample, which is in `added`.
    templates: list[Example]

    @property
    def languages(self) -> list[str]:
        return sorted({row.lang for row in self.main if row.lang})

    @property
    def labelled(self) -> list[Example]:
        return self.main + [row for rows in self.added.values() for row in rows]

    def texts(self, language: str) -> list[str]:
        labelled = [row.text for row in self.labelled if row.lang == language]
        return labelled + self.unlabelled[language]

    def epoch(self) -> list[Example]:
        """The labelled rows, with those of small languages repeated."""
        sizes = Counter(row.lang for row in self.main)
        repeats = {
            language: min(_MOST_REPEATS, int((max(sizes.values()) / size) ** 0.55))
            for language, size in sizes.items()
        }
        return self.labelled + [row for row in self.main for _ in range(repeats[row.lang] - 1)]


def gather(settings: DefaultSettings) -> Corpus:
    if settings.teacher and not settings.unlabelled:
        raise UsageError("--teacher needs --unlabelled, the posts for it to label.")
    rng = random.Random(settings.seed)
    dataset = read_dataset(settings.data, language=settings.language)
    languages = {row.lang for row in dataset.train}
    if None in languages:
        raise DataError(f"{settings.data} has rows with no language. Add one, or use --language.")
    held_out = {split_key(row.text) for row in dataset.dev + dataset.test}

    def fair(rows: Iterable[Example]) -> list[Example]:
        return [r for r in rows if r.lang in languages and split_key(r.text) not in held_out]

    def share(rows: list[Example], part: float) -> list[Example]:
        return sample(rows, round(len(rows) * part * settings.written_share), rng)

    pool = fair(
        read_examples(settings.unlabelled, require_labels=False) if settings.unlabelled else []
    )
    grades = graded(pool)
    held_out |= {split_key(row.text) for row in grades.dev + grades.test}
    by_language: dict[str, list[Example]] = {code: [] for code in sorted(filter(None, languages))}
    for row in fair(rng.sample(pool, len(pool))):
        by_language[row.lang or ""].append(row)

    extra = {path.name: read_examples(path) for path in settings.extra}
    added = {name: sample(fair(rows), settings.extra_rows, rng) for name, rows in extra.items()}
    if weak := settings.weak:
        rows = sample(read_weak(weak, "b"), settings.extra_rows, rng)
        added[f"{weak.name} (model-labelled)"] = fair(rows)
    added["graded posts (model-labelled)"] = grades.train
    if settings.teacher:
        posts = [row for own in by_language.values() for row in own[: settings.teacher_rows]]
        added["the teacher's posts (model-labelled)"] = taught(
            settings.teacher, posts, settings.device
        )
    written = (row for path in sorted(_WRITTEN.glob("*.tsv")) for row in read_examples(path))
    added["written posts (model-labelled)"] = share(fair(written), 1)
    templates = fair(_templates())
    added[TEMPLATES] = share(templates, _FILLED_SHARE)
    unlabelled = {
        code: [r.text for r in own[:_MOST_UNLABELLED]] for code, own in by_language.items()
    }
    return Corpus(dataset.train, added, dataset.dev, grades.dev, unlabelled, share(templates, 1))


def _templates() -> list[Example]:
    examples = []
    for sentence in identity_sentences("train"):
        # Only English has B and C rows enough for these not to swamp them.
        target = sentence.target if sentence.lang == "en" else None
        offense = "OFF" if sentence.offensive else "NOT"
        examples.append(Example(sentence.text, sentence.lang, offense, target and "TIN", target))
    return examples
