"""The few array structures that the indexes are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Records = NDArray[Any]  # of a structured type
Features = dict[str, Floats]  # arrays of one shape, by the name of their weight


@dataclass(frozen=True)
class Grouped:
    """Records that are looked up by a number, many numbers at once."""

    records: Records
    starts: Integers

    @classmethod
    def by(cls, records: Records, key: str, count: int) -> Self:
        ordered = records[np.argsort(records[key], kind="stable")]
        return cls(ordered, np.searchsorted(ordered[key], np.arange(count + 1)))

    def of(self, numbers: Integers) -> tuple[Integers, Records]:
        """The records of these numbers, in order, and for each the position of its number."""
        starts = self.starts[numbers]
        lengths = self.starts[numbers + 1] - starts
        owners = np.repeat(np.arange(len(numbers)), lengths)
        rows = np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]
        return owners, self.records.take(rows)

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.starts.nbytes


@dataclass(frozen=True)
class PackedVectors:
    """Unit vectors at a byte a dimension. Cosines stay within 0.01; a missing vector's are 0."""

    codes: NDArray[np.int8]
    scales: Floats

    @classmethod
    def of(cls, texts: Sequence[str], vectors: Mapping[str, Floats]) -> Self:
        dimensions = next((len(vectors[text]) for text in texts if text in vectors), 0)
        codes, scales = np.zeros((len(texts), dimensions), np.int8), np.zeros(len(texts), np.float32)
        for row, text in enumerate(texts):
            if (vector := vectors.get(text)) is not None:
                scales[row] = np.abs(vector).max() / 127
                codes[row] = np.rint(vector / scales[row])
        return cls(codes, scales)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        dimensions = max(part.codes.shape[1] for part in parts)
        codes = [
            part.codes if part.codes.shape[1] else np.zeros((len(part.codes), dimensions), np.int8)
            for part in parts
        ]
        return cls(np.concatenate(codes), np.concatenate([part.scales for part in parts]))

    def unpack(self, rows: Integers | slice = slice(None)) -> Floats:
        return self.codes[rows] * self.scales[rows, None]

    def cosines(self, rows: Integers, vector: Floats | None) -> Floats:
        if vector is None or not self.codes.shape[1]:
            return np.zeros(len(rows), np.float32)
        return self.codes.take(rows, axis=0).astype(np.float32) @ vector * self.scales[rows]

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.scales.nbytes


def maxima(owners: Integers, values: Floats, count: int) -> Floats:
    """For each owner from 0 to `count`, the maximum of its rows of `values`, or 0. Owners are sorted."""
    result = np.zeros((count, *values.shape[1:]), np.float32)
    if len(owners):
        starts = np.flatnonzero(np.concatenate(([True], owners[1:] != owners[:-1])))
        result[owners[starts]] = np.maximum.reduceat(values, starts)
    return result


def best(scores: Floats, count: int) -> Integers:
    """The positions of the highest scores, highest first."""
    top = np.sort(np.argpartition(-scores, count)[:count]) if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]
