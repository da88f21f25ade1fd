"""A user's own thresholds, each tied to the model whose scores it was fitted to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tactful.errors import UsageError
from tactful.labels import Action
from tactful.models.stored import read_stored
from tactful.posts import Verdict

FORMAT_VERSION: Final = 1


class Rule(BaseModel):
    """One language's thresholds: a post is OFF from `threshold` up, and blocked from `block` up."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    model: str
    threshold: float = Field(ge=0, le=1)
    block: float | None = Field(default=None, ge=0, le=1)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.block is not None and self.block < self.threshold:
            raise ValueError("block is below threshold")
        return self


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1]
    languages: dict[str, Rule] = Field(min_length=1)
    # For people; serving does not read it.
    fitted_for: dict[str, Any] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises UsageError, with the cause, for anything but a policy of a known format."""
        return read_stored(path, cls, "policy", UsageError)

    def write(self, path: Path) -> None:
        """A worker that starts meanwhile reads the old file or the new one, never half of it."""
        draft = path.with_name(f".{path.name}.part")
        draft.write_text(self.model_dump_json(indent=2, exclude_none=True) + "\n", "utf-8")
        draft.replace(path)

    def applied_to(self, served: Mapping[str, Rule]) -> dict[str, Rule]:
        """`served` with this policy's rules in place. Raises UsageError if they do not fit."""
        for language, rule in self.languages.items():
            if language not in served:
                raise UsageError(
                    f"The policy has a threshold for {language!r}, which no model serves. "
                    f"Give it a --route to {rule.model}, or remove it from the policy."
                )
            if rule.model != served[language].model:
                raise UsageError(
                    f"The policy's threshold for {language!r} was fitted to {rule.model}, but "
                    f"{served[language].model} serves that language. Run `tactful calibrate` "
                    "again with the same --model and --route."
                )
        return {**served, **self.languages}


def action_for(verdict: Verdict, rules: Mapping[str, Rule]) -> Action:
    """Only a post that was judged NOT is allowed, and only a language with `block` is blocked."""
    score = verdict.scores["OFF"]
    if score is None or verdict.language is None:
        return "review"
    if verdict.offense == "NOT":
        return "allow"
    block = rules[verdict.language].block
    return "block" if block is not None and score >= block else "review"
