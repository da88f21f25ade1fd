"""Gathers the rows that the teacher and the small network learn from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tactful.errors import DataError
from tactful.models import datasets
from tactful.models.datasets import templates
from tactful.models.datasets.examples import Example
from tactful.models.datasets.readers import read_dataset, read_examples
from tactful.models.datasets.splits import split_key
from tactful.models.training.recipes.default.grades import graded
from tactful.models.training.settings import CorpusSettings
from tactful.models.training.weak_labels import weak_examples

_WRITTEN = datasets.FOLDER / "written"
# Few posts have more characters within a network's reach. Digests are of this much.
_LONGEST = 600


@dataclass(frozen=True)
class Corpus:
    languages: list[str]
    # By source: `main`, `extra`, `kinds` (the extra rows that say whether they are hate), `written`
    # and the unlabelled `pool`.
    posts: dict[str, list[Example]]
    # Unlabelled posts in other languages.
    foreign: list[Example]
    # Rows that stand for a feed, and further ones that do not.
    dev: list[Example]
    more_dev: list[Example]
    # Training rows by file, for the model card.
    sizes: dict[str, int]

    @property
    def every_post(self) -> list[Example]:
        return [row for rows in self.posts.values() for row in rows]

    def texts(self) -> dict[str, list[str]]:
        texts: dict[str, list[str]] = {code: [] for code in self.languages}
        for row in self.every_post:
            texts[row.lang or ""].append(row.text)
        return texts

    @property
    def frames(self) -> dict[str, list[templates.Frame]]:
        return {
            folder: [frame for frame in own if frame.lang in self.languages]
            for folder, own in templates.frames("train").items()
        }


def gather(settings: CorpusSettings) -> Corpus:
    files = {
        path: read_dataset(path, language=settings.language)
        for path in (settings.data, *settings.extra)
    }
    for path, dataset in files.items():
        if not all(row.lang for row in dataset.train):
            raise DataError(f"{path} has rows with no language. Add one, or use --language.")
    languages = {row.lang or "" for dataset in files.values() for row in dataset.train}
    pool = [
        row for path in settings.unlabelled for row in read_examples(path, require_labels=False)
    ]
    grades = graded(pool)
    held_out = [row for own in (*files.values(), grades) for row in own.dev + own.test]
    held_out_keys = {split_key(row.text) for row in held_out}

    def fair(rows: Iterable[Example]) -> list[Example]:
        return [
            row if len(row.text) <= _LONGEST else replace(row, text=row.text[:_LONGEST])
            for row in rows
            if row.lang in languages and split_key(row.text) not in held_out_keys
        ]

    main = files.pop(settings.data)
    added = {path.name: fair(dataset.train) for path, dataset in files.items()}
    added["graded posts (model-labelled)"] = fair(grades.train)
    added["SOLID (model-labelled)"] = fair(weak_examples(settings, held_out))
    extra = [row for rows in added.values() for row in rows]
    written = (path for path in sorted(_WRITTEN.iterdir()) if path.suffix != ".md")
    posts = {
        "main": fair(main.train),
        "extra": [row for row in extra if "hate" not in row.categories],
        "kinds": [row for row in extra if "hate" in row.categories],
        "written": fair(row for path in written for row in read_examples(path)),
        "pool": fair(pool),
    }
    sizes = {name: len(rows) for name, rows in added.items()}
    sizes[settings.data.name] = len(posts["main"])
    sizes["written posts (model-labelled)"] = len(posts["written"])
    sizes["unlabelled posts"] = len(posts["pool"])

    dev, more_dev = list(main.dev), list[Example]()
    for dataset in files.values():
        # A set in which only the hateful rows have an A label cannot say how common OFF is.
        unwanted = {row.lang for row in main.dev} | {row.lang for row in dataset.dev if not row.a}
        for row in dataset.dev:
            (more_dev if row.lang in unwanted else dev).append(row)
    foreign = [row for row in pool if row.lang and row.lang not in languages]
    return Corpus(sorted(languages), posts, foreign, dev, more_dev, sizes)
