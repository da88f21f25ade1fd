"""Writes a model folder, all at once or not at all."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.numpy import save_file
from tokenizers import Tokenizer
from torch import nn

from tactful.errors import BundleError, UsageError
from tactful.models.backends.batching import Tokens
from tactful.models.bundles.folder import (
    CARD,
    GRAPH,
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    Bundle,
    checksum,
)
from tactful.models.bundles.manifest import Manifest, NetworkSpec
from tactful.models.bundles.weights import quantize
from tactful.models.evaluation.model_card import model_card
from tactful.models.training.export.activation_ranges import steady_ranges
from tactful.models.training.export.onnx_graph import can_write_graph, encoder_graph
from tactful.models.training.settings import OutputSettings


def check_destination(out: Path) -> None:
    """Fail before training, not after it. Only a model folder is ever replaced."""
    if out.exists() and not (out / MANIFEST).is_file() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"--out: {out} exists and is not a model folder.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--out: cannot create {out.parent}: {error.strerror}.") from None


@contextmanager
def new_model_folder(settings: OutputSettings) -> Iterator[Path]:
    """A folder to fill. On success it becomes `settings.out`, and the checkpoints go."""
    draft, old = settings.work_folder / "draft", settings.work_folder / "replaced"
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    if settings.out.exists():
        settings.out.rename(old)
    draft.rename(settings.out)
    shutil.rmtree(settings.work_folder)


def write_network(
    folder: Path, kind: str, network: nn.Module, tokenizer: Tokenizer, sample: Sequence[Tokens] = ()
) -> NetworkSpec:
    """Write the int8 weights, the tokenizer and, for a BERT-like encoder, the ONNX graph.

    A `sample` of posts makes the graph faster, by fixing those of its scales that hardly vary.
    """
    config: Any = network.config
    state = {name: w.detach().float().cpu().numpy() for name, w in network.state_dict().items()}
    weights = quantize(state)
    save_file(weights, folder / WEIGHTS)
    if can_write_graph(config):
        graph = encoder_graph(config, weights, steady_ranges(network, sample))
        (folder / GRAPH).write_bytes(graph.SerializeToString())
    serving = Tokenizer.from_str(tokenizer.to_str())
    serving.no_padding()
    # Only odd scripts make a window outgrow the position table. It then overflows into pieces.
    serving.enable_truncation(token_limit(config), stride=token_limit(config) // 8)
    serving.save(str(folder / TOKENIZER), pretty=False)
    return NetworkSpec(kind=kind, config=config)


def token_limit(config: Mapping[str, Any]) -> int:
    """The longest input of a network. RoBERTa leaves its first two positions unused."""
    return int(config.get("max_position_embeddings", 512)) - 2


def copy_model(bundle: Bundle, folder: Path) -> None:
    """Copy the files that the manifest vouches for, and nothing else that lies beside them."""
    for name in (MANIFEST, *bundle.manifest.checksums):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise BundleError(f"{bundle.folder / MANIFEST} names a file outside its folder.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundle.folder / name, folder / name)


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write the manifest, with the checksums of the files now there, and the model card."""
    checksums = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != CARD and path != folder / MANIFEST:
            path.chmod(0o644)  # safetensors leaves its files readable by their owner alone.
            checksums[path.relative_to(folder).as_posix()] = checksum(path)
    bundle = Bundle(folder, manifest.model_copy(update={"checksums": checksums}))
    (folder / MANIFEST).write_text(bundle.manifest.model_dump_json(indent=2) + "\n", "utf-8")
    (folder / CARD).write_text(model_card(bundle), "utf-8")
    return bundle
