"""The part of a manifest that describes the language table, and every cut-off used with it."""

from typing import Final

from pydantic import BaseModel, ConfigDict, Field

TABLE_FILE: Final = "languages.safetensors"

# Column names: `el-Latn` is Greek in Latin letters, and `und` every language without a column.
IN_LATIN: Final = "-Latn"
OTHER: Final = "und"


class DetectionSpec(BaseModel):
    """Evidence is log-likelihood, in nats. The defaults were chosen on dev rows."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    columns: tuple[str, ...] = Field(min_length=1)

    # The most that one word can say against a language.
    word_limit: float = 10
    # The share of its evidence that a Capitalised word keeps, since it may be a name.
    name_weight: float = 0.5
    # What it costs to read a word as borrowed from another served language.
    borrowing_cost: float = 4
    # What it costs to read a post as written in Latin letters instead of its own.
    latin_spelling_cost: float = 2
    # What a declared language is worth: it settles a word, but not a sentence.
    hint_weight: float = 3

    # A post is doubtful if an unserved language explains it better by this much,
    doubtful_post: float = 0
    # or a run of its words by this much.
    doubtful_run: float = 15
    # It is not scored at all if it is this foreign,
    foreign_post: float = 10
    # unless a run of its words is this much likelier in a served language.
    served_run: float = 4

    # A post is doubtful if this many of its letters, or this share, are in an unknown script
    # or were lost to a wrong encoding. A word in a script that has capitals needs fewer.
    unreadable_letters: int = 5
    unreadable_small_letters: int = 3
    unreadable_share: float = 0.2
