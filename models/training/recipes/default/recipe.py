"""The built-in model's recipe: a small encoder with early exits, distilled from the teacher."""

import logging
import random
from collections.abc import Mapping

import torch
from tokenizers import Tokenizer
from torch import nn

from tactful.errors import UsageError
from tactful.labels import HARMS
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.bundles.manifest import NormalizerSpec
from tactful.models.networks.exiting import ExitingEncoder, Gate
from tactful.models.networks.loading import load_network
from tactful.models.training.export.saving import check_destination, new_model_folder
from tactful.models.training.learning import Encoder, train_on
from tactful.models.training.recipes.default.corpus import Corpus, gather
from tactful.models.training.recipes.default.mixture import Posts
from tactful.models.training.recipes.default.model_folder import write_model
from tactful.models.training.recipes.default.objective import CONTINUED, DISTILLED, GATED, objective
from tactful.models.training.recipes.default.pretrained import small_encoder
from tactful.models.training.recipes.default.teacher_labels import TeacherLabels
from tactful.models.training.recipes.default.variations import variations
from tactful.models.training.replay import Replay
from tactful.models.training.settings import DefaultSettings
from tactful.models.training.weak_labels import sample
from tactful.normalizers.cleaning import clean
from tactful.normalizers.profiles import Normalizer, make_normalizer

log = logging.getLogger(__name__)

_PULL_BACK = 0.1
_VOCABULARY_POSTS = 40_000  # per language
_GATE_POSTS_PER_EPOCH = 200_000
_GATE = {"batch_size": 128, "learning_rate": 3e-3, "warmup": 0.02, "keep": "last"}
_GATE_WRITTEN_SHARE = 0.13


def train_default(settings: DefaultSettings) -> None:
    check_destination(settings.out)
    if settings.unlabelled and not settings.teacher:
        log.warning("With no --teacher, --unlabelled posts only shape the vocabulary and detector.")
    teacher = TeacherLabels.load(settings.teacher) if settings.teacher else None
    torch.manual_seed(settings.seed)
    earlier = _earlier_network(settings.model) if settings.model else None
    corpus = gather(settings)
    posts = _with_targets(corpus, teacher, settings)
    normalizers = {code: make_normalizer("social", code) for code in corpus.languages}
    network, tokenizer = earlier or small_encoder(_texts(corpus, normalizers, settings), settings)
    encode = Encoder(tokenizer, normalizers, min(settings.max_tokens, network.config["max_tokens"]))

    shares, replay = (CONTINUED, Replay(network, HARMS)) if earlier else (DISTILLED, None)
    training = train_on(
        network, objective(corpus, posts, shares, encode, settings, replay), settings
    )
    if replay:
        replay.pull_back(network, _PULL_BACK)
    if settings.gate_posts:
        log.info("training the gate")
        _add_gate(network, corpus, posts, encode, settings)
    with new_model_folder(settings) as folder:
        training |= {"recipe": "default"}
        write_model(folder, network, tokenizer, "social", corpus, settings, training)


def _with_targets(
    corpus: Corpus, teacher: TeacherLabels | None, settings: DefaultSettings
) -> dict[str, Posts]:
    if not teacher:
        return {name: Posts.of(rows) for name, rows in corpus.posts.items()}
    count = 0 if settings.model else settings.variations
    sources = corpus.posts | {"variations": variations(corpus.every_post, count, settings.seed)}
    posts = {name: Posts.of(rows, teacher.targets(rows)) for name, rows in sources.items()}
    for name, rows in sources.items():
        if lost := len(rows) - len(posts[name].rows):
            log.warning("%s: the teacher has no label for %d of %d posts", name, lost, len(rows))
    return posts


def _earlier_network(model: str) -> tuple[ExitingEncoder, Tokenizer]:
    """Without its gate. Its embeddings are frozen: a short run would move only a few of them."""
    bundle = Bundle.open(model)
    manifest = bundle.manifest
    is_ours = manifest.scheme == HARMS and manifest.normalizer == NormalizerSpec(profile="social")
    if not is_ours or not isinstance(network := load_network(bundle), ExitingEncoder):
        raise UsageError("--model must be a folder that `tactful train default` wrote.")
    if "0" in network.exits:
        del network.exits["0"]
    network.config = network.config | {"exits": list(map(int, network.exits))}
    for part in (network.words, network.positions, network.norm):
        part.requires_grad_(False)
    return network, Tokenizer.from_file(str(bundle.file(TOKENIZER)))


def _texts(
    corpus: Corpus, normalizers: Mapping[str, Normalizer], settings: DefaultSettings
) -> dict[str, list[str]]:
    """A sample of each language's posts, as the network will read them."""
    rng = random.Random(settings.seed)
    return {
        code: [normalizers[code](clean(text)) for text in sample(own, _VOCABULARY_POSTS, rng)]
        for code, own in corpus.texts().items()
    }


def _add_gate(
    network: ExitingEncoder,
    corpus: Corpus,
    posts: Mapping[str, Posts],
    encode: Encoder,
    settings: DefaultSettings,
) -> None:
    """Train the exit before any layer, alone, on the finished network's embeddings."""
    torch.manual_seed(settings.seed)
    later, config = dict(network.exits.items()), network.config
    gate = Gate(config["hidden_size"], config["outputs"], settings.gate_width)
    network.requires_grad_(False).exits = nn.ModuleDict({"0": gate})
    epochs = -(-settings.gate_posts // _GATE_POSTS_PER_EPOCH)
    changes = _GATE | {"epochs": epochs, "posts": settings.gate_posts // epochs}
    changes |= {"out": settings.work_folder / "gate"}
    changes |= {"written_share": min(settings.written_share, _GATE_WRITTEN_SHARE)}
    own = settings.model_copy(update=changes)
    train_on(network, objective(corpus, posts, GATED, encode, own), own)
    network.exits.update(later)
    network.config = config | {"exits": [0, *config["exits"]], "gate_width": settings.gate_width}
