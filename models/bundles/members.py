"""The models that an ensemble is made of, and what they answer together."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from tactful.errors import BundleError
from tactful.labels import OFFENSEVAL, Head
from tactful.models.bundles.folder import MANIFEST, Bundle
from tactful.models.bundles.manifest import (
    ENSEMBLE,
    Coverage,
    EnsembleConfig,
    Language,
    Manifest,
    NetworkSpec,
    Vote,
)


class Member(NamedTuple):
    bundle: Bundle
    # What it is asked, which may be less than it can answer.
    coverage: Coverage


def ensemble_config(bundle: Bundle) -> EnsembleConfig | None:
    network = bundle.manifest.network
    return EnsembleConfig.model_validate(network.config) if network.kind == ENSEMBLE else None


def members_of(bundle: Bundle) -> list[Member]:
    """A single network is its own only member."""
    if (config := ensemble_config(bundle)) is None:
        return [Member(bundle, coverage_of(bundle))]
    return [
        Member(Bundle.open(bundle.file(f"{folder}/{MANIFEST}").parent), coverage)
        for folder, coverage in config.members.items()
    ]


def coverage_of(bundle: Bundle) -> Coverage:
    return bundle.manifest.coverage


def join_coverage(parts: Sequence[Coverage]) -> Coverage:
    return {
        language: tuple(sorted({name for part in parts for name in part.get(language, ())}))
        for language in sorted({language for part in parts for language in part})
    }


def built_in_fallback(coverage: Coverage) -> Member | None:
    """The built-in model, for the tasks missing above `coverage`: B needs A, and C needs both."""
    tasks = [head.name for head in OFFENSEVAL]
    missing = {}
    for language, names in coverage.items():
        deepest = max((tasks.index(name) for name in names if name in tasks), default=0)
        if above := tuple(task for task in tasks[: deepest + 1] if task not in names):
            missing[language] = above
    if not missing:
        return None
    default = Bundle.open()
    for language, above in missing.items():
        if language not in default.manifest.languages:
            raise BundleError(
                f"Task {max(coverage[language]).upper()} in {language!r} needs a model for task "
                f"{above[0].upper()} too, and the built-in model does not know that language."
            )
    return Member(default, missing)


def joined_manifest(name: str, members: dict[str, Member], vote: Vote) -> Manifest:
    """That of the ensemble of `members`, which are keyed by their subfolders."""
    own = list(members.values())
    coverage = join_coverage([member.coverage for member in own])
    flagging = [member.bundle.manifest.category_thresholds for member in own]
    config = EnsembleConfig(vote=vote, members={key: m.coverage for key, m in members.items()})
    return Manifest(
        name=name,
        heads=_joined_heads(own),
        languages={
            code: Language(
                heads=names, withheld=_withheld(own, code), threshold=_threshold(own, code, vote)
            )
            for code, names in coverage.items()
        },
        categories={
            category: round(fmean(each[category] for each in flagging if category in each), 4)
            for thresholds in flagging
            for category in thresholds
        },
        normalizer=own[0].bundle.manifest.normalizer,
        network=NetworkSpec(kind=ENSEMBLE, config=config.model_dump(mode="json")),
    )


def _joined_heads(members: Sequence[Member]) -> tuple[Head, ...]:
    heads = {head.name: head for head in OFFENSEVAL}
    for bundle, _ in members:
        for head in bundle.manifest.heads:
            if heads.setdefault(head.name, head) != head:
                raise BundleError(f"The members mean different things by the head {head.name!r}.")
    return tuple(heads.values())


def _withheld(members: Sequence[Member], code: str) -> tuple[str, ...]:
    names = {
        name
        for bundle, coverage in members
        for name in coverage.get(code, ())
        if name in bundle.manifest.languages[code].withheld
    }
    return tuple(sorted(names))


def _threshold(members: Sequence[Member], code: str, vote: Vote) -> float:
    own = [
        bundle.manifest.languages[code].threshold
        for bundle, coverage in members
        if "a" in coverage.get(code, ())
    ]
    # In a majority vote each member has applied its own threshold already.
    return round(fmean(own), 4) if own and (vote == "mean" or len(own) == 1) else 0.5
