"""Writes a trained teacher or small network as a calibrated model folder."""

import logging
import random
from collections.abc import Mapping
from pathlib import Path

from tokenizers import Tokenizer

from tactful.labels import HARMS
from tactful.models.bundles.manifest import Language, Manifest, NormalizerSpec
from tactful.models.datasets.templates import frames
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.training.detector import fit_detector
from tactful.models.training.export.exit_fitting import with_exits
from tactful.models.training.export.saving import seal, windows_for, write_network
from tactful.models.training.learning import Encoder
from tactful.models.training.noise import augment
from tactful.models.training.recipes.default.corpus import Corpus
from tactful.models.training.settings import CorpusSettings, DefaultSettings
from tactful.models.training.validation import calibrated, scored
from tactful.models.training.weak_labels import sample
from tactful.normalizers.lang import RULES
from tactful.normalizers.profiles import Profile, make_normalizer

log = logging.getLogger(__name__)

_USUAL_POSTS = 500


def write_model(
    folder: Path,
    network: ExitingEncoder,
    tokenizer: Tokenizer,
    profile: Profile,
    corpus: Corpus,
    settings: CorpusSettings,
    training: Mapping[str, object],
) -> None:
    rng = random.Random(settings.seed)
    normalizers = {code: make_normalizer(profile, code) for code in corpus.languages}
    encode = Encoder(tokenizer, normalizers, network.config["max_tokens"])
    usual = encode(sample(corpus.every_post, _USUAL_POSTS, rng))
    # A detector that lacked a built-in language would be worse than the built-in one.
    fits_detector = set(RULES) <= set(corpus.languages) and corpus.foreign
    manifest = Manifest(
        name=settings.model_name,
        heads=HARMS.heads,
        languages=dict.fromkeys(corpus.languages, Language(heads=tuple(h.name for h in HARMS))),
        normalizer=NormalizerSpec(profile=profile),
        detection=fit_detector(_detector_texts(corpus, rng), folder) if fits_detector else None,
        windows=windows_for(network.config),
        network=write_network(folder, "exiting-encoder", network, tokenizer, usual),
        training=dict(training),
        data={name: size for name, size in corpus.sizes.items() if size},
    )
    written = [frame.fill(rng) for frame in frames("dev")["train"] if settings.written_share]
    bundle = calibrated(
        seal(folder, manifest), corpus.dev, [*corpus.more_dev, *written], settings.device
    )
    if isinstance(settings, DefaultSettings) and corpus.dev:
        noisy = augment(corpus.dev, rng)
        bundle = with_exits(bundle, [corpus.dev, noisy, written], settings.exit_changes)
    log.info("macro-F1 on dev: %s", scored(bundle, corpus.dev).manifest.scores)


def _detector_texts(corpus: Corpus, rng: random.Random) -> dict[str, list[str]]:
    texts = {code: rng.sample(own, len(own)) for code, own in corpus.texts().items()}
    for row in corpus.foreign[::2]:  # The other half is left for measuring it.
        texts.setdefault(row.lang or "", []).append(row.text)
    return texts
