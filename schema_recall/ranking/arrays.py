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
    added: "Grouped | None" = None
    shown: NDArray[np.bool_] | None = None  # a mask over `records`

    @classmethod
    def by(cls, records: Records, key: str, count: int) -> Self:
        ordered = records.take(np.argsort(records[key], kind="stable"))
        return cls(ordered, np.searchsorted(ordered[key], np.arange(count + 1)))

    def plus(
        self, records: Records, key: str, count: int, shown: NDArray[np.bool_] | None = None
    ) -> "Grouped":
        """Return it with a few more records, and of its own only those `shown`. It copies none of them."""
        starts = np.pad(self.starts, (0, count + 1 - len(self.starts)), "edge")
        return Grouped(self.records, starts, Grouped.by(records, key, count) if len(records) else None, shown)

    def of(self, numbers: Integers) -> tuple[Integers, Records]:
        """The records of these numbers, and for each the position of its number. Added ones come last."""
        starts = self.starts[numbers]
        lengths = self.starts[numbers + 1] - starts
        owners = np.arange(len(numbers)).repeat(lengths)
        rows = np.arange(len(owners)) + (starts - lengths.cumsum() + lengths)[owners]
        if self.shown is not None:
            kept = self.shown[rows]
            owners, rows = owners[kept], rows[kept]
        if self.added is None:
            return owners, self.records.take(rows)
        more_owners, more = self.added.of(numbers)
        records = np.empty(len(rows) + len(more), self.records.dtype)
        self.records.take(rows, out=records[: len(rows)], mode="clip")
        records[len(rows) :] = more
        return np.concatenate([owners, more_owners]), records

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.starts.nbytes


@dataclass(frozen=True)
class PackedVectors:
    """Unit vectors at a byte a dimension. Cosines stay within 0.01; a missing vector's are 0."""

    codes: NDArray[np.int8]
    scales: Floats

    @classmethod
    def of(cls, vectors: Sequence[Floats | None]) -> Self:
        dimensions = next((len(vector) for vector in vectors if vector is not None), 0)
        codes, scales = np.zeros((len(vectors), dimensions), np.int8), np.zeros(len(vectors), np.float32)
        for row, vector in enumerate(vectors):
            if vector is not None:
                scales[row] = np.abs(vector).max() / 127
                codes[row] = np.rint(vector / scales[row])
        return cls(codes, scales)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        parts = parts or [cls.of([])]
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


class Overlaid:
    """A matrix in which a few rows are replaced, without copying the rest."""

    def __init__(self, base: Floats, replaced: Mapping[int, Floats]) -> None:
        rows = {row: each for row, each in replaced.items() if len(each) == base.shape[1]}
        self._base, self._rows = base, np.array(list(rows), np.intp)
        self._vectors = np.array(list(rows.values()), np.float32).reshape(len(rows), base.shape[1])
        self._slots = np.full(len(base), -1, np.int32)
        self._slots[self._rows] = np.arange(len(rows))

    def __getitem__(self, rows: Integers) -> Floats:
        found, slots = self._base[rows], self._slots[rows]
        found[slots >= 0] = self._vectors[slots[slots >= 0]]
        return found

    def __matmul__(self, vector: Floats) -> Floats:
        products = self._base @ vector
        products[self._rows] = self._vectors @ vector
        return products


def maxima(owners: Integers, values: Floats, count: int) -> Floats:
    """For each owner from 0 to `count`, the maximum of its rows of `values`, or 0. Owners are sorted."""
    result = np.zeros((count, *values.shape[1:]), np.float32)
    if len(owners):
        is_first = np.ones(len(owners), bool)
        np.not_equal(owners[1:], owners[:-1], out=is_first[1:])
        starts = is_first.nonzero()[0]
        result[owners[starts]] = np.maximum.reduceat(values, starts)
    return result


def best(scores: Floats, count: int) -> Integers:
    """The positions of the highest scores, highest first."""
    lowest_first = -scores
    if len(scores) <= 2 * count + 50:
        return lowest_first.argsort(kind="stable")[:count]
    top = lowest_first.argpartition(count)[:count]
    top.sort()
    return top[lowest_first[top].argsort(kind="stable")]
