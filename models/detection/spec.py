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
    # What counts against a column before any word is read.
    column_costs: dict[str, float] = {}
    # What a declared language is worth: it settles a word, but not a sentence.
    hint_weight: float = 4

    # A post's margin is how much better an unserved language explains it than its served one.
    # Each word adds to it, so a string of words that say nothing does not pass.
    word_cost: float = 0.5
    # A word may be read as borrowed from another served language, at a cost.
    borrowing_cost: float = 5
    # A post is doubtful above this margin. Within this distance of it, CLD2 decides if it is sure.
    doubtful_margin: float = 1.5
    second_opinion_within: float = 4
    # It is also doubtful if a run of its words has this margin, with borrowing at this cost.
    doubtful_run: float = 10
    run_borrowing_cost: float = 2
    # It is not scored at all above this margin, unless some run is this much likelier to be served.
    foreign_margin: float = 10
    served_run: float = 3

    # A post is doubtful if this many of its letters, or this share, are in an unknown script
    # or were lost to a wrong encoding. A word in a script that has capitals needs fewer.
    unreadable_letters: int = 5
    unreadable_small_letters: int = 3
    unreadable_share: float = 0.2
    # Capitalised words in such a script pass as names, up to this share.
    unreadable_name_share: float = 0.5
