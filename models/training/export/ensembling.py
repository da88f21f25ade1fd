"""Joins model folders into one self-contained folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import (
    ENSEMBLE,
    EnsembleConfig,
    Language,
    Manifest,
    NetworkSpec,
    Vote,
)
from tactful.models.scoring.ensemble import Member, coverage_of, join_coverage
from tactful.models.training.export.saving import copy_model, seal


def write_ensemble(
    folder: Path, name: str, members: Sequence[Member], vote: Vote, training: Mapping[str, object]
) -> Bundle:
    """Fill `folder` with copies of `members`. One that has all its coverage alone is just copied."""
    first = members[0].bundle
    if len(members) == 1 and members[0].coverage == coverage_of(first):
        copy_model(first, folder)
        changes = {"name": name, "training": {**training, **first.manifest.training}}
        return seal(folder, first.manifest.model_copy(update=changes))

    placed = {
        f"members/{number}-{member.bundle.manifest.name}": member
        for number, member in enumerate(members, 1)
    }
    for subfolder, member in placed.items():
        copy_model(member.bundle, folder / subfolder)
    config = EnsembleConfig(vote=vote, members={key: m.coverage for key, m in placed.items()})
    coverage = join_coverage([member.coverage for member in members])
    manifest = Manifest(
        name=name,
        tasks=tuple(sorted({task for tasks in coverage.values() for task in tasks})),
        languages={code: Language(threshold=_threshold(members, code, vote)) for code in coverage},
        normalizer=first.manifest.normalizer,
        network=NetworkSpec(kind=ENSEMBLE, config=config.model_dump(mode="json")),
        training=dict(training),
    )
    return seal(folder, manifest)


def _threshold(members: Sequence[Member], language: str, vote: Vote) -> float:
    own = [
        bundle.manifest.languages[language].threshold
        for bundle, coverage in members
        if "a" in coverage.get(language, ())
    ]
    # In a majority vote each member has applied its own threshold already.
    return round(fmean(own), 4) if own and (vote == "mean" or len(own) == 1) else 0.5
