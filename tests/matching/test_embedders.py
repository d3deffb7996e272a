import sys

import huggingface_hub
import numpy as np
import pytest

from matching.embedders import OnnxEmbedder, SentenceTransformersEmbedder, load_embedder
from matching.model_files import DEFAULT_MODEL, ModelError, model_file
from matching.tokens import count_tokens

TEXTS = ["revenue by month", "", "客户订单", "monthly sales", "the zebra " * 200 + "is last", "a hungry dog"]


def test_vectors_have_length_one_and_follow_meaning():
    vectors = load_embedder().embed(TEXTS)

    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[3] > 0.6 > 0.2 > vectors[0] @ vectors[5]


def test_a_vector_does_not_depend_on_its_batch():
    embedder = load_embedder()

    assert embedder.embed(TEXTS) == pytest.approx(
        np.vstack([embedder.embed([text]) for text in TEXTS]), abs=1e-5
    )
    assert embedder.embed([]).shape == (0, 384)


def test_a_downloaded_model_is_loaded_without_the_hub(monkeypatch):
    path = model_file(DEFAULT_MODEL, "tokenizer.json")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))

    assert model_file(DEFAULT_MODEL, "tokenizer.json") == path


def test_a_model_can_be_a_folder():
    folder = model_file(DEFAULT_MODEL, "onnx/model.onnx").parents[1]

    assert OnnxEmbedder(str(folder)).embed(["sales"]) == pytest.approx(load_embedder().embed(["sales"]))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("minilm", "neither onnx:MODEL"),
        ("onnx:", "neither"),
        ("onnx:not a name", "Cannot get"),
        ("onnx:{}", "has no"),
    ],
)
def test_a_wrong_embedder_is_named(spec, message, tmp_path):
    with pytest.raises(ModelError, match=message):
        load_embedder(spec.format(tmp_path))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)

    with pytest.raises(ModelError, match=r"groundbook\[sentence-transformers\]"):
        SentenceTransformersEmbedder("any")


def test_sentence_transformers_gives_the_default_embedders_vectors():
    pytest.importorskip("sentence_transformers", reason="needs the sentence-transformers extra")
    embedder = load_embedder("sentence-transformers:sentence-transformers/all-MiniLM-L6-v2")

    assert embedder.embed(TEXTS) == pytest.approx(load_embedder().embed(TEXTS), abs=1e-4)
    assert embedder.embed([]).shape == (0, 384)


def test_tokens_are_neither_padded_nor_cut():
    assert count_tokens("") == 0
    assert count_tokens("order " * 1000) == 1000
    assert count_tokens("net_revenue\n- 客户") == count_tokens("net_revenue") + count_tokens("- 客户")
