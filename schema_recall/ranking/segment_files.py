"""A segment as bytes: NumPy's own file format, with no pickle in it."""

from io import BytesIO

import numpy as np
from pydantic import TypeAdapter

from schema_recall.ranking.arrays import PackedVectors
from schema_recall.ranking.segment import Contents, IndexSegment

# Raise it when a segment's layout changes, or what a catalog is turned into. Jobs then build them again.
FORMAT = 4

_CONTENTS = TypeAdapter(Contents)
_RECORDS = ("facts", "columns", "phrases", "postings")
_VECTORS = ("word_vectors", "table_vectors", "column_vectors")


def dump_segment(segment: IndexSegment) -> bytes:
    arrays = {name: getattr(segment, name) for name in _RECORDS}
    for name in _VECTORS:
        arrays |= {f"{name}.{part}": array for part, array in vars(getattr(segment, name)).items()}
    file = BytesIO()
    contents = np.frombuffer(_CONTENTS.dump_json(segment.contents), np.uint8)
    np.savez(file, allow_pickle=False, contents=contents, **arrays)
    return file.getvalue()


def load_segment(data: bytes) -> IndexSegment:
    with np.load(BytesIO(data), allow_pickle=False) as file:
        records = {name: file[name] for name in _RECORDS}
        vectors = {name: PackedVectors(file[f"{name}.codes"], file[f"{name}.scales"]) for name in _VECTORS}
        return IndexSegment(_CONTENTS.validate_json(file["contents"].tobytes()), **records | vectors)
