"""In-domain pre-training with the masked-language task, from section 3.2 of the UHH-LT paper."""

import hashlib
import logging
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from tactful.errors import DataError
from tactful.files.columns import LANGUAGE, TEXT
from tactful.files.lines import BadRow
from tactful.files.tables import read_rows
from tactful.models.backends.batching import Tokens, pad
from tactful.models.datasets.examples import read_language
from tactful.models.datasets.readers import Dataset
from tactful.models.datasets.splits import split_key
from tactful.models.training.classification import length_batches
from tactful.models.training.learning import cut_at
from tactful.models.training.loop import fit
from tactful.models.training.recipes.papers.settings import MlmSettings
from tactful.normalizers.cleaning import clean
from tactful.normalizers.links import LINK
from tactful.normalizers.profiles import make_normalizer

log = logging.getLogger(__name__)

# BERT's shares: of the tokens to guess, 80% are masked, 10% swapped and 10% left as they are.
_GUESSED, _MASKED, _SWAPPED = 0.15, 0.8, 0.1
_IGNORED = -100


def domain_texts(path: Path, dataset: Dataset, settings: MlmSettings) -> list[str]:
    """A sample of the distinct posts in `path`, without links or mentions, normalised.

    The file is streamed, and only the sample is kept. Posts in other languages than the training
    rows, and posts that are in dev or test, are left out.
    """
    languages = sorted({row.lang for row in dataset.train if row.lang})
    normalizers = {code: make_normalizer(settings.normalizer, code) for code in languages}
    held_out = {split_key(row.text) for row in dataset.dev + dataset.test}
    texts = {}
    for row in read_rows(path, [TEXT, LANGUAGE]):
        if isinstance(row, BadRow):
            raise DataError(f"{path}: line {row.number}: {row.problem}")
        try:
            language = read_language(row.cells.get(LANGUAGE.key, "")) or languages[0]
        except ValueError as error:
            raise DataError(f"{path}: line {row.number}: {error}") from None
        if language not in normalizers:
            continue
        key = split_key(text := row.cells.get(TEXT.key, ""))
        # Copies of a post draw the same lot, so this samples the distinct posts.
        lot = zlib.crc32(f"{settings.seed} {key}".encode()) / 2**32
        if lot < settings.mlm_share and key not in held_out and key not in texts:
            words = [word for word in clean(text).split() if word != LINK and word[0] != "@"]
            texts[key] = normalizers[language](" ".join(words))
    return list(filter(None, texts.values()))


def pretrain(
    model: nn.Module,
    tokenizer: Tokenizer,
    mask_id: int,
    texts: Sequence[str],
    settings: MlmSettings,
) -> None:
    """Train a Hugging Face masked-language model in place."""
    cutter = cut_at(tokenizer, settings.max_tokens, vars(model.config))
    # The first and last tokens are the encoder's own markers.
    rows = [row.ids for row in cutter.encode_batch_fast(texts) if len(row.ids) > 2]
    if not rows:
        raise DataError(f"The sample of {settings.unlabelled} is empty. Raise --mlm-share.")
    log.info("pre-training on %d posts", len(rows))
    own = {
        "epochs": settings.mlm_epochs,
        "batch_size": settings.mlm_batch_size,
        "learning_rate": settings.mlm_learning_rate,
    }
    settings = settings.model_copy(update=own)
    objective = MaskedLm(rows, mask_id, tokenizer.get_vocab_size(), settings)
    fit(model, objective, settings, settings.work_folder / "masked-lm.pt")


@dataclass
class MaskedLm:
    rows: Sequence[Tokens]
    mask_id: int
    vocabulary_size: int
    settings: MlmSettings

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self.rows).encode()).hexdigest()

    def batches(self, epoch: int) -> list[list[Tokens]]:
        rng = random.Random(f"{self.settings.seed} {epoch}")
        batches = length_batches(list(map(len, self.rows)), self.settings.batch_size, rng)
        return [[self.rows[row] for row in batch] for batch in batches]

    def loss(self, network: nn.Module, batch: list[Tokens], device: torch.device) -> Tensor:
        ids, mask = map(torch.from_numpy, pad(batch))
        shown, labels = self.hide(ids, mask)
        inputs = {"input_ids": shown, "attention_mask": mask, "labels": labels}
        loss: Tensor = network(**{name: part.to(device) for name, part in inputs.items()}).loss
        return loss

    def hide(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The ids to show, and those to guess: at least one a post, never a marker or padding."""
        positions = torch.arange(ids.shape[1])
        words = (positions > 0) & (positions < mask.sum(dim=1, keepdim=True) - 1)
        lots = torch.rand(ids.shape).masked_fill(~words, 2)
        guessed = (lots < _GUESSED) | (lots == lots.amin(dim=1, keepdim=True))
        fates = torch.rand(ids.shape)
        swapped = torch.where(
            fates > 1 - _SWAPPED, torch.randint_like(ids, self.vocabulary_size), ids
        )
        hidden = swapped.masked_fill(fates < _MASKED, self.mask_id)
        return torch.where(guessed, hidden, ids), ids.masked_fill(~guessed, _IGNORED)

    def dev_score(self, network: nn.Module, device: torch.device) -> None:
        return None
