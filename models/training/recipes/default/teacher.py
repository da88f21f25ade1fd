"""The teacher's recipe: LoRA on a large encoder, which then labels every post for the student."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from tactful.models.datasets.examples import Example
from tactful.models.networks.devices import torch_device
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.training.classification import predict
from tactful.models.training.export.saving import check_destination, new_model_folder
from tactful.models.training.learning import Encoder, train_on
from tactful.models.training.loop import mixed_precision
from tactful.models.training.recipes.default.corpus import gather
from tactful.models.training.recipes.default.mixture import Posts
from tactful.models.training.recipes.default.model_folder import write_model
from tactful.models.training.recipes.default.objective import LABELLED, objective
from tactful.models.training.recipes.default.pretrained import pretrained_encoder
from tactful.models.training.recipes.default.teacher_labels import TeacherLabels
from tactful.models.training.recipes.default.variations import variations
from tactful.models.training.settings import TeacherSettings
from tactful.normalizers.profiles import make_normalizer

log = logging.getLogger(__name__)

ADAPTER = "adapter.safetensors"
_POSTS_AT_ONCE = 50_000


class Adapted(nn.Module):
    """A frozen linear layer plus a low-rank change (Hu et al., 2021)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen, size = frozen, frozen.in_features
        self.down = nn.Parameter(torch.randn(rank, size) / (3 * size) ** 0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = self.frozen(states) + states @ self.down.T @ self.up.T
        return result

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        self.frozen.weight += self.up @ self.down
        return self.frozen


def train_teacher(settings: TeacherSettings) -> None:
    check_destination(settings.out)
    corpus = gather(settings)
    torch.manual_seed(settings.seed)
    network, tokenizer = pretrained_encoder(settings.base, settings.max_tokens)
    _adapt(network, settings)
    normalizers = {code: make_normalizer("cased", code) for code in corpus.languages}
    encode = Encoder(tokenizer, normalizers, network.config["max_tokens"])
    posts = {name: Posts.of(rows) for name, rows in corpus.posts.items() if name != "pool"}
    training = train_on(network, objective(corpus, posts, LABELLED, encode, settings), settings)

    adapter = {name: w.detach() for name, w in network.named_parameters() if w.requires_grad}
    for name, module in list(network.named_modules()):
        if isinstance(module, Adapted):
            network.set_submodule(name, module.merged())
    real = corpus.every_post
    rows = real + variations(real, settings.variations, settings.seed)
    labels = _label(network, rows, encode, torch_device(settings.device))
    with new_model_folder(settings) as folder:
        save_file({name: w.half().cpu() for name, w in adapter.items()}, folder / ADAPTER)
        labels.save(folder)
        training |= {"recipe": "teacher"}
        write_model(folder, network, tokenizer, "cased", corpus, settings, training)


def _adapt(network: ExitingEncoder, settings: TeacherSettings) -> None:
    """Leave only the changes and the head to learn. The pooling stays a plain mean."""
    for name, weight in network.named_parameters():
        weight.requires_grad_(".head." in name)
    for name, module in list(network.layers.named_modules()):
        if isinstance(module, nn.Linear):
            network.layers.set_submodule(name, Adapted(module, settings.rank))
        elif isinstance(module, nn.Dropout):
            module.p = settings.dropout


def _label(
    network: nn.Module, rows: Sequence[Example], encode: Encoder, device: torch.device
) -> TeacherLabels:
    logits = []
    for start in range(0, len(rows), _POSTS_AT_ONCE):
        log.info("labelling posts: %d of %d", start, len(rows))
        with mixed_precision(device):
            logits.append(predict(network, encode(rows[start : start + _POSTS_AT_ONCE]), device))
    return TeacherLabels.of(rows, np.concatenate(logits))
