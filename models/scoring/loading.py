"""Opens the classifier, and the router, that a model folder describes."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from tactful.errors import BundleError
from tactful.models import format1
from tactful.models.bundles.folder import MANIFEST, Bundle
from tactful.models.bundles.members import (
    Member,
    built_in_fallback,
    ensemble_config,
    joined_manifest,
    members_of,
)
from tactful.models.detection.router import Route, Router
from tactful.models.detection.spec import TABLE_FILE
from tactful.models.format1 import routing
from tactful.models.format1.classifier import BlendedClassifier
from tactful.models.format1.ngrams import NgramTable
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.classifier import Classifier, Clean
from tactful.models.scoring.ensemble import Ensemble, Voter
from tactful.models.scoring.escalation import MARGIN, Escalation
from tactful.models.scoring.network_classifier import NetworkClassifier
from tactful.normalizers import cleaning, version2

# Takes cleaned texts and their declared languages.
FindRoutes = Callable[[Sequence[str], Sequence[str | None]], list[Route]]


def open_main_classifier(bundle: Bundle, options: ModeratorOptions) -> Classifier:
    """That of `--model`, with `--escalate-to` behind it."""
    first = open_classifier(bundle, options)
    if options.escalate_to is None:
        return first
    second = open_classifier(Bundle.open(options.escalate_to), options)
    id = joint_id(f"{first.manifest.name}.{second.manifest.name}", first.id, second.id, str(MARGIN))
    return Escalation(id, first, second)


def open_classifier(bundle: Bundle, options: ModeratorOptions) -> Classifier:
    """The folder's model, with any task that it needs and lacks taken from the built-in one."""
    coverage = bundle.manifest.coverage
    if (fallback := built_in_fallback(coverage)) is None:
        return _open(bundle, options)
    members = {"own": Member(bundle, coverage), "built-in": fallback}
    manifest = joined_manifest(bundle.manifest.name, members, "mean")
    # A release with another built-in model gives other verdicts, so it gives another id.
    id = joint_id(manifest.name, bundle.id, fallback.bundle.id)
    return Ensemble(id, manifest, _voters(list(members.values()), options), "mean")


def open_router(bundle: Bundle, served: Collection[str]) -> tuple[Clean, FindRoutes]:
    """The folder's way to find languages, and the cleaning that must come before it."""
    if bundle.format1:
        table = bundle.file(TABLE_FILE) if bundle.has(TABLE_FILE) else format1.LANGUAGE_TABLE
        old = routing.Router(NgramTable.load(table), served)
        return version2.clean, lambda texts, hints: [
            Route(code, code if supported else None, supported)
            for code, supported in old.route(texts, hints)
        ]
    if bundle.manifest.detection is None:
        raise BundleError(f"{bundle.folder / MANIFEST} does not say how to detect languages.")
    return cleaning.clean, Router(bundle.file(TABLE_FILE), bundle.manifest.detection, served).route


def joint_id(name: str, *parts: str) -> str:
    return f"{name}@{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:8]}"


def _open(bundle: Bundle, options: ModeratorOptions) -> Classifier:
    if config := ensemble_config(bundle):
        return Ensemble(
            bundle.id, bundle.manifest, _voters(members_of(bundle), options), config.vote
        )
    if bundle.format1:
        return BlendedClassifier(bundle, bundle.format1, options)
    return NetworkClassifier(replace(bundle, base_folder=options.base_folder), options)


def _voters(members: Sequence[Member], options: ModeratorOptions) -> list[Voter]:
    return [Voter(_open(bundle, options), coverage) for bundle, coverage in members]
