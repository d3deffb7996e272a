import numpy as np
import pytest

from matching.embedders import OnnxEmbedder
from tests.retrieval.shop import Shop

_vectors = {}


@pytest.fixture
def shop(company, monkeypatch):
    """Every test indexes the same tables, so the real embedder is asked only once for each text."""
    embed = OnnxEmbedder.embed

    def embed_once(self, texts):
        new = [text for text in texts if text not in _vectors]
        _vectors.update(zip(new, embed(self, new), strict=True))
        return np.array([_vectors[text] for text in texts])

    monkeypatch.setattr(OnnxEmbedder, "embed", embed_once)
    return Shop(company)
