"""Finds how sure an early exit must be for a post to leave there."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tactful.models.backends.exits import Doubt, log_odds_weights
from tactful.models.backends.onnx_runtime import OnnxBackend
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.bundles.manifest import Manifest, Rescaling
from tactful.models.bundles.weights import load_weights
from tactful.models.cpus import available_cpus
from tactful.models.datasets.examples import Example
from tactful.models.scoring.classifier import Floats, cleaner_of, load_normalizers
from tactful.models.scoring.windows import WindowCutter
from tactful.models.training.export.saving import amended

_NEVER = 100.0
# However few mistakes dev shows, a post this near its threshold goes on. A category that stands
# alone is rare, so a wide margin costs little.
_OFFENSE_MARGIN, _CATEGORY_MARGIN = 0.25, 3.0
# The gate may lose this many times the others' OFF posts, since it spares the most work.
_GATE_ALLOWANCE = 5
# Early exits miss veiled harm and negation, but know their subject. So the posts that would most
# be of these kinds, if they were OFF, go on: this percentage of a feed for each.
_CLOSER_LOOK = {"hate": 6, "threat": 2, "sexual": 1}


def with_exits(bundle: Bundle, groups: Sequence[Sequence[Example]], changes: float) -> Bundle:
    """Call it on a calibrated model. Each group of rows, labelled or not, is held to the limit.

    The first group should stand for a real feed. An exit may lose `changes` of the posts that the
    whole network flags, and add as many. The gate only acquits, and no early exit flags a category
    that stands alone. The few posts within an exit's fade do not leave, and are not counted.
    """
    manifest, scheme = bundle.manifest, bundle.manifest.scheme
    groups = [[row for row in rows if row.lang in manifest.languages] for rows in groups]
    rows = [row for group in groups for row in group]
    exits, owners = every_exit(bundle, rows)
    group_of = np.arange(len(groups)).repeat(list(map(len, groups)))[owners]
    languages = [rows[owner].lang or "" for owner in owners]
    alarms = ["OFF", *(name for name in scheme.categories if not scheme.head_of(name).parent)]

    doubts: list[dict[str, tuple[float, float]]] = []
    remaining = np.ones(len(owners), bool)
    for layers, logits in zip(manifest.network.config["exits"], exits[:-1], strict=False):
        ranges: dict[str, tuple[float, float]] = {}
        may_leave = remaining.copy()
        if len(doubts) < len(exits) - 2:  # The last early exit is nearly as good as the end.
            for kind in filter(_CLOSER_LOOK.__contains__, scheme.categories):
                subject = logits[:, scheme.column(kind)]
                cut = np.percentile(subject[group_of == 0], 100 - _CLOSER_LOOK[kind])
                ranges[kind] = (round(float(cut), 2), _NEVER)
                may_leave &= subject < cut
        for label in alarms:
            weights = log_odds_weights(scheme, label)
            cuts = {code: _raw_threshold(manifest, code, label) for code in manifest.languages}
            flagged = exits[-1] @ weights >= [cuts[code] for code in languages]
            margin = _OFFENSE_MARGIN if label == "OFF" else _CATEGORY_MARGIN
            low, high = min(cuts.values()) - margin, max(cuts.values()) + margin
            share = changes * (_GATE_ALLOWANCE if not layers and label == "OFF" else 1)
            for group in (group_of == at for at in range(len(groups))):
                # Rounded up, so that no margin hangs on one stray post.
                allowed, early = math.ceil(share * flagged[group].sum()), logits @ weights
                low = min(low, _kth_lowest(early[group & may_leave & flagged], allowed))
                high = max(high, -_kth_lowest(-early[group & may_leave & ~flagged], allowed))
            may_convict = layers and label == "OFF"
            ranges[label] = (
                round(low - 0.005, 2),
                round(high + 0.005, 2) if may_convict else _NEVER,
            )
        doubts.append(ranges)
        remaining &= Doubt(scheme, ranges).share(logits)[:, 0] < 1
    return amended(bundle, doubts=tuple(doubts))


def every_exit(bundle: Bundle, rows: Sequence[Example]) -> tuple[NDArray[np.float32], list[int]]:
    """Every exit's logits for each row that is judged whole, and those rows."""
    manifest = bundle.manifest
    clean, normalizers = cleaner_of(manifest), load_normalizers(bundle, manifest.languages)
    cutter = WindowCutter(bundle.file(TOKENIZER), manifest.windows)
    texts = [normalizers[row.lang or ""](clean(row.text)) for row in rows]
    whole = np.flatnonzero(
        cutter.tokenize(texts).lengths <= manifest.windows.longest_whole
    ).tolist()
    windows, _ = cutter.cut(cutter.tokenize([texts[at] for at in whole]))
    return OnnxBackend(bundle, load_weights(bundle), available_cpus()).every_exit(windows), whole


def _raw_threshold(manifest: Manifest, code: str, label: str) -> float:
    """The log-odds, before calibration, from which a language flags `label`."""
    language = manifest.languages[code]
    threshold = language.threshold if label == "OFF" else manifest.category_thresholds[label]
    rescaling = language.calibration.get(label, Rescaling())
    return float((np.log(threshold / (1 - threshold)) - rescaling.bias) / rescaling.scale)


def _kth_lowest(values: Floats | NDArray[np.float32], k: int) -> float:
    return float(np.sort(values)[k]) if k < len(values) else _NEVER
