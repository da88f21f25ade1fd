"""The recipes that fine-tune a pre-trained encoder: mBERT, and all of UHH-LT's."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from tokenizers import Tokenizer
from torch import Tensor
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoTokenizer,
)
from transformers.utils import logging as transformers_logging

from tactful.errors import UsageError
from tactful.models.datasets.readers import Dataset
from tactful.models.networks.encoder import FirstTokenNetwork
from tactful.models.training.recipes.papers.masked_lm import domain_texts, pretrain
from tactful.models.training.recipes.papers.running import Start, Untrained, run_recipe
from tactful.models.training.recipes.papers.settings import EncoderSettings, MlmSettings
from tactful.models.training.training_set import TrainingSet


def train_encoder(settings: EncoderSettings) -> None:
    # It would list the weights of the head that is being replaced, as if that were a fault.
    transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    run_recipe(settings, partial(_prepare, settings))


def _prepare(settings: EncoderSettings, dataset: Dataset) -> Start[EncoderSettings]:
    config = _load(AutoConfig, settings.base)
    if config.is_encoder_decoder or type(config) not in MODEL_FOR_MASKED_LM_MAPPING:
        raise UsageError(f"--base: {settings.base} is not a BERT-like encoder.")
    pretrained = _load(AutoTokenizer, settings.base)
    tokenizer = _without_control_words(pretrained.backend_tokenizer)
    adapted: Mapping[str, Tensor] = {}
    if isinstance(settings, MlmSettings) and settings.unlabelled:
        texts = domain_texts(settings.unlabelled, dataset, settings)
        model = _load(AutoModelForMaskedLM, settings.base, dtype="float32")
        pretrain(model, tokenizer, pretrained.mask_token_id, texts, settings)
        adapted = model.base_model.cpu().state_dict()

    def start(training_set: TrainingSet, settings: EncoderSettings) -> Untrained:
        encoder = _load(AutoModel, settings.base, dtype="float32")
        encoder.load_state_dict(encoder.state_dict() | dict(adapted))
        return Untrained("first-token-encoder", FirstTokenNetwork(encoder), tokenizer)

    return start


def _load(kind: Any, base: str, **options: str) -> Any:
    try:
        return kind.from_pretrained(base, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UsageError(f"--base: cannot load {base}: {cause}") from None


def _without_control_words(tokenizer: Tokenizer) -> Tokenizer:
    """`</s>` or `[SEP]` in a post is text, not a control token."""
    spec = json.loads(tokenizer.to_str())
    spec["added_tokens"] = [token for token in spec["added_tokens"] if not token["special"]]
    plain: Tokenizer = Tokenizer.from_str(json.dumps(spec))
    return plain
