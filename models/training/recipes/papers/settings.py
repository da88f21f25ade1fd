"""The papers' settings. Importing this module loads no model runtime."""

from collections.abc import Collection
from pathlib import Path
from typing import Final, Literal, Self

from pydantic import Field, model_validator

from tactful.labels import Task
from tactful.models.bundles.manifest import Vote
from tactful.models.training.settings import CLASS_BALANCE, OutputSettings, WeakSettings
from tactful.normalizers.profiles import Profile

Family = Literal["all", "bert", "roberta", "albert-all", "albert-xxlarge"]

_BERT = ("bert-base", "bert-large")
_ROBERTA = ("roberta-base", "roberta-large")
_ALBERT_XXLARGE = ("albert-xxlarge-v1", "albert-xxlarge-v2")
_ALBERT = ("albert-large-v1", "albert-large-v2", *_ALBERT_XXLARGE)
# The recipes behind each ensemble in table 1 of the UHH-LT paper.
FAMILIES: Final[dict[Family, tuple[str, ...]]] = {
    "all": (*_BERT, *_ROBERTA, "xlm-roberta", *_ALBERT),
    "bert": _BERT,
    "roberta": _ROBERTA,
    "albert-all": _ALBERT,
    "albert-xxlarge": _ALBERT_XXLARGE,
}
_TASK = "a, b or c; repeat it for a folder with one network per task (default: a)"


class PaperSettings(WeakSettings):
    recipe: str
    task: list[Task] = Field(["a"], min_length=1, description=_TASK)
    per_language: bool = Field(False, description="train a network for each language")
    folds: int = Field(1, ge=1, description="above 1, a network per fold, with a majority vote")
    normalizer: Profile = Field("paper", description="the normaliser profile")
    class_balance: float = Field(0, ge=0, le=1, description=CLASS_BALANCE)
    language_balance: float = Field(
        0, ge=0, le=1, description="0 draws every row alike, 1 every language alike"
    )

    def for_languages(self, languages: Collection[str]) -> Self:
        """With the defaults that depend on a network's languages filled in."""
        return self


class BiLstmSettings(PaperSettings):
    width: int = Field(
        default_factory=lambda: 256,
        ge=1,
        description="size of the embeddings and of each LSTM (default: 256; 128 for Arabic)",
    )
    dropout: float = Field(0.3, ge=0, lt=1, description="dropout on the embeddings")

    def for_languages(self, languages: Collection[str]) -> Self:
        if set(languages) == {"ar"} and "width" not in self.model_fields_set:
            return self.model_copy(update={"width": 128})
        return self


class EncoderSettings(PaperSettings):
    base: str = Field(description="the encoder to start from: a Hugging Face id or a folder")


class MbertSettings(EncoderSettings):
    max_tokens: int = Field(
        default_factory=lambda: 128,
        ge=8,
        description="training rows are cut to this length (default: 128; 256 for ar and da)",
    )

    def for_languages(self, languages: Collection[str]) -> Self:
        if set(languages) <= {"ar", "da"} and "max_tokens" not in self.model_fields_set:
            return self.model_copy(update={"max_tokens": 256})
        return self


class MlmSettings(EncoderSettings):
    mlm: bool = Field(True, description="pre-train the encoder on --unlabelled first")
    unlabelled: Path | None = Field(None, description="posts from your domain, such as SOLID's")
    mlm_share: float = Field(0.05, gt=0, le=1, description="share of those posts to pre-train on")
    mlm_epochs: int = Field(1, ge=1, description="pre-training passes")
    mlm_batch_size: int = Field(4, ge=1, description="posts per pre-training step")
    mlm_learning_rate: float = Field(2e-5, gt=0, description="peak pre-training learning rate")

    @model_validator(mode="after")
    def _check_posts(self) -> Self:
        if self.mlm != (self.unlabelled is not None):
            raise ValueError(
                "give either --unlabelled, a file of posts to pre-train on, or --no-mlm"
            )
        return self


class EnsembleSettings(OutputSettings):
    member: list[str] = Field(
        [], description="a model folder, a Hugging Face id or `default`; repeat it"
    )
    vote: Vote = Field("majority", description="how members that share a question answer it")
    preset: Family | None = Field(None, description="add one of the UHH-LT paper's ensembles")
    models: Path | None = Field(
        None, description="where a preset's members are, or are kept: a subfolder per recipe"
    )
    data: Path | None = Field(None, description="labelled posts, for dev scores and for a preset")
    language: str | None = Field(None, description="read this language only")
    task: list[Task] = Field(["a"], min_length=1, description="what a preset learns (default: a)")

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        if self.preset is None and len(self.member) < 2:
            raise ValueError("give --member at least twice, or --preset")
        return self
