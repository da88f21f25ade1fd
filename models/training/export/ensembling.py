"""Joins model folders into one self-contained folder."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import Vote
from tactful.models.bundles.members import Member, joined_manifest
from tactful.models.detection.spec import TABLE_FILE
from tactful.models.training.export.saving import copy_model, seal


def write_ensemble(
    folder: Path, name: str, members: Sequence[Member], vote: Vote, training: Mapping[str, object]
) -> Bundle:
    """Fill `folder` with copies of `members`. A lone and whole one is just copied."""
    first = members[0].bundle
    if len(members) == 1 and members[0].coverage == first.manifest.coverage and not first.format1:
        copy_model(first, folder)
        changes: dict[str, object] = {
            "name": name,
            "training": {**training, **first.manifest.training},
        }
        return seal(folder, first.manifest.model_copy(update=changes))

    placed = {
        f"members/{number}-{member.bundle.manifest.name}": member
        for number, member in enumerate(members, 1)
    }
    for subfolder, member in placed.items():
        copy_model(member.bundle, folder / subfolder)
    if detection := first.manifest.detection:
        shutil.copyfile(first.file(TABLE_FILE), folder / TABLE_FILE)
    changes = {"training": dict(training), "detection": detection}
    return seal(folder, joined_manifest(name, placed, vote).model_copy(update=changes))
