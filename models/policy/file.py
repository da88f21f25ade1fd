"""The policy file: its shape, and how it is read and written. No error here quotes a term."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from tactful.errors import UsageError
from tactful.labels import SELF_HARM, Action
from tactful.models.policy.allowed import tokens_of
from tactful.models.policy.denied import has_letters

FORMAT_VERSION: Final = 2
MAX_POLICY_BYTES: Final = 16 * 2**20
MAX_TERM_CHARACTERS: Final = 200
PRESETS: Final = Path(__file__).with_name("presets")

Threshold = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Rule(_Part):
    """One language's thresholds: a post is OFF from `threshold` up, and blocked from `block` up."""

    model: str
    threshold: Threshold
    block: Threshold | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.block is not None and self.block < self.threshold:
            raise ValueError("block is below threshold")
        return self


class CategoryRule(_Part):
    """A category is flagged from `review` up. It is blocked from `block` up, or has one `action`.

    With `model`, the thresholds were fitted to that model and hold for no other.
    """

    model: str | None = None
    review: Threshold | None = None
    block: Threshold | None = None
    action: Action | None = None

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.review is None and self.block is None and self.action is None:
            raise ValueError("give review, block or action")
        if self.block is not None and self.action is not None:
            raise ValueError("give block or action, not both")
        if self.block is not None and self.review is not None and self.block < self.review:
            raise ValueError("block is below review")
        return self


def _check_term(term: str) -> str:
    if not has_letters(term):
        raise ValueError("a term needs a letter, a digit or an emoji")
    return term


Term = Annotated[str, Field(max_length=MAX_TERM_CHARACTERS), AfterValidator(_check_term)]


class TermLists(_Part):
    allow: list[Term] = Field(default=[], repr=False)
    deny: list[Term] = Field(default=[], repr=False)

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: object) -> object:
        # Pydantic would name the stray key, which is likely to be a term.
        if isinstance(given, dict) and given.keys() - cls.model_fields.keys():
            raise ValueError("it takes two lists, allow and deny, and nothing else")
        return given

    @model_validator(mode="after")
    def _check_overlap(self) -> Self:
        allowed = {tokens_of(term): at for at, term in enumerate(self.allow)}
        for at, term in enumerate(self.deny if allowed else ()):
            if (twin := allowed.get(tokens_of(term))) is not None:
                raise ValueError(f"allow.{twin} and deny.{at} are the same term")
        return self


class Policy(_Part):
    format_version: Literal[1, 2]
    languages: dict[str, Rule] = {}
    categories: dict[str, CategoryRule] = {}
    terms: TermLists = TermLists()
    # For people; serving does not read it.
    fitted_for: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.format_version == 1 and self.model_fields_set & {"categories", "terms"}:
            raise ValueError("categories and terms need format_version 2")
        if self.format_version == 1 and not self.languages:
            raise ValueError("format 1 needs languages")
        for name in SELF_HARM.labels:
            rule = self.categories.get(name)
            if rule and (rule.block is not None or rule.action not in (None, "review")):
                raise ValueError(f"{name} is never blocked or allowed: its author needs care")
        return self

    @property
    def gives_actions(self) -> bool:
        can_block = any(rule.block is not None for rule in self.languages.values())
        return self.format_version > 1 or can_block

    @property
    def digest(self) -> str:
        """Of what it means: layout and notes do not change it."""
        meaning = self.model_dump(exclude={"fitted_for"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()[:8]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_policy_bytes(path), path)

    @classmethod
    def parse(cls, content: bytes, path: Path) -> Self:
        """Raises UsageError, with the cause, for anything but a policy of a known format."""
        try:
            fields = json.loads(content, object_pairs_hook=_without_repeats)
            version = fields.get("format_version") if isinstance(fields, dict) else None
            if not isinstance(version, int) or version <= FORMAT_VERSION:
                return cls.model_validate(fields)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not a policy: {_cause(error)}.") from None
        raise UsageError(
            f"{path} has policy format {version}, but this release reads up to {FORMAT_VERSION}. "
            "Upgrade tactful."
        )

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_defaults=True) + "\n"


def locate(given: Path) -> Path:
    """The file of that name, or else the preset."""
    if str(given) in preset_names() and not given.is_file():
        return PRESETS / f"{given}.json"
    return given


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.json"))


def read_policy_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        looks_like_name = str(path) == path.stem
        presets = f" The presets are {', '.join(preset_names())}." if looks_like_name else ""
        raise UsageError(f"Cannot read the policy {path}: {error.strerror}.{presets}") from None
    if len(content) > MAX_POLICY_BYTES:
        raise UsageError(f"{path} is not a policy: it has over {MAX_POLICY_BYTES >> 20} MiB.")
    return content


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """JSON would keep the second `deny` of two, and drop the first without a word."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


def _cause(error: ValueError | RecursionError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        return f"{place}: {first['msg'].removeprefix('Value error, ')}"
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON, at line {error.lineno}, column {error.colno}"
    if isinstance(error, UnicodeDecodeError):
        return "it is not valid JSON, since it is not UTF-8"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
