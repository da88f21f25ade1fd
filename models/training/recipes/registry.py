"""The recipes that `tactful train` knows. Importing this module loads no model runtime."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name

from tactful.models.training.recipes.papers.settings import (
    BiLstmSettings,
    EncoderSettings,
    EnsembleSettings,
    MbertSettings,
    MlmSettings,
)
from tactful.models.training.settings import (
    DefaultSettings,
    FinetuneSettings,
    OutputSettings,
    TeacherSettings,
)


@dataclass(frozen=True)
class Recipe:
    summary: str
    settings: type[OutputSettings]
    # `module:function` in this package. It takes the settings and writes `settings.out`.
    trainer: str
    # Where this recipe's defaults differ from those of its settings class.
    presets: Mapping[str, object] = field(default_factory=dict)

    def train(self, settings: OutputSettings) -> None:
        resolve_name(f"{__package__}.{self.trainer}")(settings)


_TRAIN_BILSTM = "papers.bilstm:train_bilstm"
_TRAIN_ENCODER = "papers.encoders:train_encoder"

# The paper gives none of these.
_BILSTM = {"epochs": 4, "batch_size": 32, "learning_rate": 3e-3, "keep": "best"}
# Section 3.3 of the UHH-LT paper.
_UHH_LT = {
    "epochs": 6,
    "batch_size": 4,
    "learning_rate": 5e-6,
    "keep": "best",
    "normalizer": "social",
}
_UHH_LT_BASES = {
    "bert-base": "google-bert/bert-base-uncased",
    "bert-large": "google-bert/bert-large-uncased",
    "roberta-base": "FacebookAI/roberta-base",
    "roberta-large": "FacebookAI/roberta-large",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "albert-large-v1": "albert/albert-large-v1",
    "albert-large-v2": "albert/albert-large-v2",
    "albert-xxlarge-v1": "albert/albert-xxlarge-v1",
    "albert-xxlarge-v2": "albert/albert-xxlarge-v2",
}
_UHH_LT_MLM = _UHH_LT | {"base": _UHH_LT_BASES["roberta-large"], "language": "en"}

RECIPES = {
    "finetune": Recipe(
        "teach the built-in model, or any other, your own labels",
        FinetuneSettings,
        "finetuning:finetune",
        {"epochs": 3, "batch_size": 32, "weight_decay": 0, "keep": "best"},
    ),
    "teacher": Recipe(
        "adapt a large encoder to every label and language, and have it label your posts",
        TeacherSettings,
        "default.teacher:train_teacher",
        {"epochs": 4, "posts": 250_000, "batch_size": 128, "learning_rate": 4e-4}
        | {"written_share": 0.12},
    ),
    "default": Recipe(
        "the built-in model: a small encoder with early exits, distilled from that teacher",
        DefaultSettings,
        "default.recipe:train_default",
        {"epochs": 36, "posts": 1_000_000, "batch_size": 512, "learning_rate": 6e-4}
        | {"written_share": 0.05},
    ),
    "attn-bilstm": Recipe(
        "a BiLSTM with attention for each language and task",
        BiLstmSettings,
        _TRAIN_BILSTM,
        _BILSTM | {"per_language": True},
    ),
    "uml-bilstm": Recipe(
        "one BiLSTM with attention for all the languages",
        BiLstmSettings,
        _TRAIN_BILSTM,
        _BILSTM | {"language_balance": 0.5},
    ),
    "mbert": Recipe(
        "multilingual BERT for each language and task",
        MbertSettings,
        _TRAIN_ENCODER,
        {
            "base": "google-bert/bert-base-multilingual-cased",
            "per_language": True,
            "epochs": 3,
            # The paper gives neither of these. They are among those that BERT's authors advise.
            "batch_size": 32,
            "learning_rate": 3e-5,
            "keep": "best",
        },
    ),
    **{
        name: Recipe(
            f"UHH-LT's fine-tuning of {base}",
            EncoderSettings,
            _TRAIN_ENCODER,
            _UHH_LT | {"base": base, "language": "en"},
        )
        for name, base in _UHH_LT_BASES.items()
    },
    "encoder": Recipe(
        "UHH-LT's fine-tuning of any --base, in any languages",
        EncoderSettings,
        _TRAIN_ENCODER,
        _UHH_LT,
    ),
    "roberta-mlm": Recipe(
        "masked-language pre-training on your domain, then UHH-LT's fine-tuning",
        MlmSettings,
        _TRAIN_ENCODER,
        _UHH_LT_MLM,
    ),
    "cross-validation": Recipe(
        "UHH-LT's submission: roberta-mlm on each of 10 folds, with a majority vote",
        MlmSettings,
        _TRAIN_ENCODER,
        _UHH_LT_MLM | {"folds": 10, "batch_size": 8},
    ),
    "ensemble": Recipe(
        "any model folders as one, by majority vote or mean probability",
        EnsembleSettings,
        "papers.ensemble:train_ensemble",
    ),
}
