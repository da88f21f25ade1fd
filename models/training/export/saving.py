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
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    Bundle,
    checksum,
    graph_name,
)
from tactful.models.bundles.manifest import Manifest, NetworkSpec, Windows
from tactful.models.bundles.weights import quantize
from tactful.models.detection.spec import TABLE_FILE
from tactful.models.evaluation.model_card import model_card
from tactful.models.training.export.activation_ranges import steady_ranges
from tactful.models.training.export.onnx_graphs import graphs_of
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
    ranges = steady_ranges(network, sample)
    for stage, graph in enumerate(graphs_of(kind, config, weights, ranges)):
        (folder / graph_name(stage)).write_bytes(graph.SerializeToString())
    serving = Tokenizer.from_str(tokenizer.to_str())
    serving.no_padding()
    serving.no_truncation()
    serving.save(str(folder / TOKENIZER), pretty=False)
    return NetworkSpec(kind=kind, config=config)


def token_limit(config: Mapping[str, Any]) -> int:
    """The longest input of a network. RoBERTa leaves its first two positions unused."""
    return int(config.get("max_tokens") or config.get("max_position_embeddings", 512) - 2)


def windows_for(config: Mapping[str, Any]) -> Windows:
    """The usual windows, narrowed for a network that cannot read so much at once."""
    usual, room = Windows(), token_limit(config) - 2  # A window has a mark at each end.
    return Windows(longest_whole=min(room, usual.longest_whole), width=min(room, usual.width))


def copy_model(bundle: Bundle, folder: Path) -> None:
    """Copy the files that the manifest vouches for, and nothing else that lies beside them."""
    for name in (MANIFEST, *bundle.manifest.checksums):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise BundleError(f"{bundle.folder / MANIFEST} names a file outside its folder.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundle.folder / name, folder / name)


def amended(bundle: Bundle, **changes: object) -> Bundle:
    """The folder, sealed again with these fields of its manifest changed."""
    return seal(bundle.folder, bundle.manifest.model_copy(update=changes))


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write the manifest, with the checksums of the files now there, and the model card.

    A model with no language table of its own takes a copy of the built-in model's.
    """
    if manifest.detection is None:
        built_in = Bundle.open()
        shutil.copyfile(built_in.file(TABLE_FILE), folder / TABLE_FILE)
        manifest = manifest.model_copy(update={"detection": built_in.manifest.detection})
    checksums = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != CARD and path != folder / MANIFEST:
            path.chmod(0o644)  # safetensors leaves its files readable by their owner alone.
            checksums[path.relative_to(folder).as_posix()] = checksum(path)
    # Every default is written out, so that a later release's defaults cannot change a verdict.
    stored = manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=2)
    (folder / MANIFEST).write_text(stored + "\n", "utf-8")
    bundle = Bundle(folder, Manifest.model_validate_json(stored))
    (folder / CARD).write_text(model_card(bundle), "utf-8")
    return bundle
