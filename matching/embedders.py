"""Texts as vectors."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import Lock
from time import monotonic
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from matching.model_files import DEFAULT_MODEL, ModelError, model_file

Vectors = NDArray[np.float32]

DEFAULT_EMBEDDER = f"onnx:{DEFAULT_MODEL}"
MAX_TOKENS = 256  # where sentence-transformers cuts a text for the default model
_TOKENS_PER_BATCH = 1024  # larger batches are no faster on a CPU, and take more memory


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Vectors are comparable only under one name."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of length 1 for each text."""


_loaded: dict[str, tuple[Embedder, float]] = {}  # each with when it was last asked for
_threads = 2  # few, since requests and jobs already run side by side
_turn: AbstractContextManager[object] = nullcontext()


def load_embedder(spec: str = DEFAULT_EMBEDDER) -> Embedder:
    """`onnx:MODEL` or `sentence-transformers:MODEL`, where MODEL is a name on the model hub or a folder."""
    embedder, _ = _loaded.get(spec) or (_build(spec), 0)
    _loaded[spec] = embedder, monotonic()
    return embedder


def unload_unused(seconds: float) -> bool:
    """Forget the models that have not been asked for in that long, and say whether there were any."""
    unused = [spec for spec, (_, used) in _loaded.copy().items() if monotonic() - used >= seconds]
    for spec in unused:
        _loaded.pop(spec, None)
    return bool(unused)


def use_one_thread() -> None:
    """Have the ONNX models that are loaded from now on run each call on one thread."""
    global _threads
    _threads = 1


def use_one_core() -> None:
    """Models loaded from now on run on one thread, and their callers take turns."""
    global _turn
    use_one_thread()
    _turn = Lock()
    os.environ["OMP_NUM_THREADS"] = "1"  # torch reads it on import


def _build(spec: str) -> Embedder:
    match spec.split(":", 1):
        case ["onnx", model] if model:
            return OnnxEmbedder(model)
        case ["sentence-transformers", model] if model:
            return SentenceTransformersEmbedder(model)
    raise ModelError(f"The embedder {spec!r} is neither onnx:MODEL nor sentence-transformers:MODEL.")


class OnnxEmbedder:
    """A model with `tokenizer.json` and `onnx/model.onnx`, whose vector is the mean of its tokens'."""

    def __init__(self, model: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
        import onnxruntime

        self.name = f"onnx:{model}"
        self._tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            model_file(model, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._dimensions = self._embed_batch([self._tokenizer.encode("")]).shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        encodings = [self._tokenizer.encode(text) for text in texts]
        vectors = np.empty((len(texts), self._dimensions), np.float32)
        for rows in _batches([len(encoding) for encoding in encodings]):
            vectors[rows] = self._embed_batch([encodings[row] for row in rows])
        return vectors

    def _embed_batch(self, encodings: list[Encoding]) -> Vectors:
        ids = np.zeros((len(encodings), max(map(len, encodings))), np.int64)
        mask = np.zeros_like(ids)
        for row, encoding in enumerate(encodings):
            ids[row, : len(encoding)] = encoding.ids
            mask[row, : len(encoding)] = 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        with _turn:
            tokens = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        sums: Vectors = np.einsum("btd,bt->bd", tokens, mask.astype(np.float32))
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        return sums


class SentenceTransformersEmbedder:
    def __init__(self, model: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise ModelError(
                "This embedder needs: pip install 'groundbook[sentence-transformers]'"
            ) from error

        self.name = f"sentence-transformers:{model}"
        with suppress(OSError):
            self._model = SentenceTransformer(model, local_files_only=True)
            return
        try:
            self._model = SentenceTransformer(model)
        except OSError as error:
            raise ModelError(f"Cannot get the model {model}: {error}") from error

    def embed(self, texts: Sequence[str]) -> Vectors:
        # An empty list would come back without its second dimension.
        given = list(texts) or [""]
        with _turn:
            vectors = self._model.encode(given, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)[: len(texts)]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Rows grouped by length, so that little is spent on padding."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[row] > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
