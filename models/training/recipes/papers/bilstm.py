"""The Attn-BiLSTM and UML-BiLSTM recipes: random word embeddings, learnt from the labels alone."""

import logging

from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tactful.models.networks.bilstm import AttentionBiLstm
from tactful.models.training.recipes.papers.running import Untrained, run_recipe
from tactful.models.training.recipes.papers.settings import BiLstmSettings
from tactful.models.training.training_set import TrainingSet
from tactful.normalizers.cleaning import clean
from tactful.normalizers.profiles import make_normalizer

log = logging.getLogger(__name__)

# With a space in them, no word can be mistaken for these.
_UNKNOWN, _END = "unknown word", "post end"


def train_bilstm(settings: BiLstmSettings) -> None:
    run_recipe(settings, lambda _: _start)


def _start(training_set: TrainingSet, settings: BiLstmSettings) -> Untrained:
    normalizers = {
        code: make_normalizer(settings.normalizer, code) for code in training_set.coverage
    }
    texts = (normalizers[row.lang or ""](clean(row.text)) for row in training_set.train)
    words = sorted({word for text in texts for word in text.split()})
    log.info("vocabulary: %d words", len(words))
    ids = {word: at for at, word in enumerate([_UNKNOWN, _END, *words])}
    tokenizer = Tokenizer(models.WordLevel(ids, _UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    # The normaliser can leave nothing of a post, and attention needs something to attend to.
    tokenizer.post_processor = processors.TemplateProcessing(
        single=["$A", _END], special_tokens=[(_END, ids[_END])]
    )
    network = AttentionBiLstm(len(ids), settings.width, settings.dropout)
    return Untrained("attn-bilstm", network, tokenizer)
