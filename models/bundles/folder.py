"""Opens a model folder, and refuses one that is damaged or made for another release."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from tactful.errors import BundleError
from tactful.models.bundles.manifest import FORMAT_VERSION, Base, Manifest
from tactful.models.format1.manifest import Manifest as FirstManifest
from tactful.normalizers import profiles, version2

DEFAULT_FOLDER: Final = Path(__file__).parents[1] / "default"
# The models in the package, by the names that --model knows them by.
SHIPPED: Final = {"large": DEFAULT_FOLDER.with_name("large")}

MANIFEST: Final = "manifest.json"
CARD: Final = "README.md"
WEIGHTS: Final = "weights.safetensors"
GRAPH: Final = "graph.onnx"
TOKENIZER: Final = "tokenizer.json"
# Normaliser 2's known words.
WORDS: Final = "words.json"

_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?")


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    # The manifest as it is stored, if that is in format 1.
    format1: FirstManifest | None = None
    # Holds the files of `manifest.base`. With none, they come from Hugging Face.
    base_folder: Path | None = None

    @classmethod
    def open(cls, model: str | Path | None = None) -> "Bundle":
        """`model` is a folder, `large`, a Hugging Face `owner/name[@revision]`, or None."""
        bundle = _read_manifest(_locate(model))
        for name, expected in bundle.manifest.checksums.items():
            _verify(bundle.folder / name, expected)
        return bundle

    @property
    def id(self) -> str:
        """`name@checksum`. It changes whenever a verdict could."""
        for_people = {"training", "data", "scores"}
        if self.format1:
            facts = self.format1.model_dump(mode="json", exclude=for_people, exclude_defaults=True)
        else:  # A field that a later release adds does not rename the folders that lack it.
            facts = self.manifest.model_dump(mode="json", exclude=for_people, exclude_unset=True)
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
        return f"{self.manifest.name}@{digest[:8]}"

    def has(self, name: str) -> bool:
        return name in self.manifest.checksums

    def file(self, name: str) -> Path:
        """The path of a file whose checksum has been verified."""
        if (base := self.manifest.base) and name in base.checksums:
            path = self.base_folder / name if self.base_folder else _download(base, name)
            return _verify(path, base.checksums[name])
        if not self.has(name):
            raise BundleError(f"{self.folder / MANIFEST} has no checksum for {name}.")
        return self.folder / name


def graph_name(stage: int) -> str:
    """A network with early exits has a graph for each: the layers up to it, and its answer."""
    return f"graph-{stage}.onnx" if stage else GRAPH


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _verify(path: Path, expected: str) -> Path:
    if not path.is_file():
        raise BundleError(f"{path.parent} lacks {path.name}. Copy the whole model folder again.")
    if checksum(path) != expected:
        raise BundleError(
            f"{path} does not match its checksum in {MANIFEST}: "
            "it is damaged or from another model. Copy the whole model folder again."
        )
    return path


def _download(base: Base, name: str) -> Path:
    """Once, with a progress bar. A pinned file in the hub's cache needs no network."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(base.repository, name, revision=base.revision))
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise BundleError(
            f"Could not fetch {name} of {base.repository} from Hugging Face "
            f"({type(error).__name__}). With no network, give --base-folder."
        ) from None


def _locate(model: str | Path | None) -> Path:
    if model is None:
        return DEFAULT_FOLDER
    folder = Path(model).expanduser()
    if str(model) in SHIPPED and not (folder / MANIFEST).exists():
        return SHIPPED[str(model)]
    hub = _HUB_ID.fullmatch(str(model))
    # `runs/typo` is a wrong path, not a stranger's model.
    if folder.exists() or folder.parent.is_dir() or hub is None:
        if not folder.is_dir():
            raise BundleError(f"There is no model folder at {folder}.")
        return folder

    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        manifest = Path(hf_hub_download(hub[1], MANIFEST, revision=hub[2]))
        return Path(snapshot_download(hub[1], revision=manifest.parent.name))
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise BundleError(
            f"{model} is not a folder, and no tactful model of that name could be fetched "
            f"from Hugging Face ({type(error).__name__})."
        ) from None


def _read_manifest(folder: Path) -> Bundle:
    path = folder / MANIFEST
    if not path.is_file():
        raise BundleError(f"{folder} is not a model folder: it has no {MANIFEST}.")
    stored = _parse(path)
    if isinstance(stored, FirstManifest):
        return Bundle(folder, stored.migrated(), stored)
    if stored.normalizer.version not in (version2.VERSION, profiles.VERSION):
        raise BundleError(
            f"{folder} was trained with normaliser version {stored.normalizer.version}, but "
            f"this release has {profiles.VERSION}. Retrain it or use the matching release."
        )
    return Bundle(folder, stored)


def _parse(path: Path) -> Manifest | FirstManifest:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise BundleError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise BundleError(f"{path} is not a model: it is not valid JSON.") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BundleError(
            f"{path} has model format {version}, but this release reads up to {FORMAT_VERSION}. "
            "Upgrade tactful."
        )
    try:
        if version == 1:
            return FirstManifest.model_validate(fields)
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        problem = first["msg"].removeprefix("Value error, ")
        raise BundleError(f"{path} is not a model: {place}: {problem}.") from None
