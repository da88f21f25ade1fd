"""Serving follows what a folder declares: its heads, its base, and a second model behind it."""

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import AutoConfig, AutoModelForMaskedLM

from tactful import Moderator, Post
from tactful.errors import BundleError
from tactful.labels import HARMS, OFFENSE, Head, Scheme
from tactful.models.backends.batching import Packed
from tactful.models.backends.pytorch import TorchBackend
from tactful.models.bundles.folder import TOKENIZER, WEIGHTS, Bundle, checksum
from tactful.models.bundles.manifest import ANY_LANGUAGE, Base, NetworkSpec, Rescaling
from tactful.models.bundles.members import Member
from tactful.models.bundles.weights import BASE_WEIGHTS
from tactful.models.scoring.escalation import MARGIN
from tactful.models.training.export.ensembling import write_ensemble
from tactful.models.training.export.saving import amended
from tests.models.networks import WORDS, random_model, word_tokenizer
from tests.models.posts import SAMPLES, varied_posts

SPAM = Scheme((OFFENSE, Head("junk", ("spam", "scam"), "any_of")))
RUSSIAN = "Сегодня очень хорошая погода, и мы идём гулять в парк"


def fixed(bundle, **logits):
    """Whatever the post, these labels get these logits and the others 0."""
    labels = bundle.manifest.scheme.labels
    calibration = {label: Rescaling(scale=0, bias=logits.get(label, 0)) for label in labels}
    languages = {
        code: one.model_copy(update={"calibration": calibration})
        for code, one in bundle.manifest.languages.items()
    }
    return amended(bundle, languages=languages)


def test_a_model_brings_its_own_categories_alone_and_in_an_ensemble(moderator, tmp_path):
    spam = fixed(random_model(tmp_path / "spam", SPAM), OFF=-3, spam=2, scam=-2)
    [alone] = Moderator.load(spam.folder).moderate([SAMPLES["en"].insult])
    assert alone.categories == pytest.approx({"spam": 0.8808, "scam": 0.1192})
    assert (alone.offense, alone.flags) == ("NOT", ["spam"])

    built_in = Bundle.open()
    members = [Member(built_in, built_in.manifest.coverage), Member(spam, {"en": ("junk",)})]
    (both := tmp_path / "both").mkdir()
    write_ensemble(both, "both", members, "majority", {})
    posts = [SAMPLES["en"].insult, SAMPLES["da"].insult]
    english, danish = Moderator.load(both).moderate(posts)
    plain = moderator.moderate(posts)
    assert english.categories == plain[0].categories | alone.categories
    assert (english.scores, english.flags) == (plain[0].scores, [*plain[0].flags, "spam"])
    assert danish.categories == plain[1].categories


def test_only_unsure_and_foreign_posts_are_escalated(moderator, tmp_path):
    second = random_model(tmp_path / "second", languages=(*moderator.languages, ANY_LANGUAGE))
    strict = Moderator.load(escalate_to=str(fixed(second, OFF=3).folder))
    posts, escalated = varied_posts(200), 0
    for first, both in zip(moderator.moderate(posts), strict.moderate(posts), strict=True):
        if first.status == "scored":
            score, threshold = first.scores["OFF"], moderator.rules[first.language].threshold
            odds = score * (1 - threshold) / max(1e-9, (1 - score) * threshold)
            escalated += (unsure := 1 / MARGIN <= odds <= MARGIN)
            assert both.scores["OFF"] == (0.9526 if unsure else score)
    assert 0 < escalated < len(posts) / 2
    assert strict.languages == moderator.languages
    assert strict.model_id != moderator.model_id

    [flagged] = strict.moderate([RUSSIAN], spans=True)
    assert (flagged.offense, flagged.language) == ("OFF", "ru")
    lenient = Moderator.load(escalate_to=str(fixed(second, OFF=-3).folder))
    assert lenient.moderate([Post(RUSSIAN)])[0].status == "unsupported_language"


def test_an_adapter_is_added_to_its_base_which_must_be_the_right_one(tmp_path):
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
    config = AutoConfig.for_model(
        "xlm-roberta", vocab_size=len(WORDS), num_hidden_layers=1, **shape
    )
    base = AutoModelForMaskedLM.from_config(config).eval()
    base.save_pretrained(folder := tmp_path / "base")
    word_tokenizer().save(str(folder / TOKENIZER))

    up, down, head = torch.randn(64, 4), torch.randn(4, 32), torch.randn(len(HARMS.labels), 32)
    adapter = {"layers.0.wide.up": up, "layers.0.wide.down": down, "exits.1.head.weight": head}
    adapter |= {"exits.1.head.bias": torch.zeros(13), "exits.1.score.weight": torch.zeros(1, 32)}
    bundle = random_model(tmp_path / "adapted")
    for unused in [*bundle.folder.glob("*.onnx"), bundle.folder / TOKENIZER]:
        unused.unlink()
    save_file({name: tensor.numpy() for name, tensor in adapter.items()}, bundle.folder / WEIGHTS)
    network = bundle.manifest.network
    bundle = amended(
        bundle,
        network=NetworkSpec(kind=network.kind, config=network.config | {"exits": [1]}),
        base=Base(
            repository="some-team/base",
            revision="main",
            checksums={name: checksum(folder / name) for name in (BASE_WEIGHTS, TOKENIZER)},
            model_type="xlm-roberta",
            pad_token_id=1,
        ),
    )

    ids = [0, 9, 17, 33, 2]
    with torch.no_grad():
        base.roberta.encoder.layer[0].intermediate.dense.weight += up @ down
        expected = head @ base.roberta(torch.tensor([ids])).last_hidden_state[0].mean(0)
    backend = TorchBackend(Bundle(bundle.folder, bundle.manifest, base_folder=folder), "cpu", 1)
    np.testing.assert_allclose(backend.logits(Packed.of([ids]))[0], expected, atol=1e-3)
    assert Moderator.load(bundle.folder, base_folder=folder).moderate(["hello"])[0].offense

    (folder / TOKENIZER).write_text("{}")
    with pytest.raises(BundleError, match="checksum"):
        Moderator.load(bundle.folder, base_folder=folder)
