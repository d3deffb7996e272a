"""Tables that belong together by name, as `server`, `server_disks` and `server_metadata` do."""

from zlib import crc32

import numpy as np

from matching.spelling import name_words
from matching.words import stem
from schema_recall.ranking.arrays import Features, Records

_DEPTH = 3
# Hashes of a name's stems: of all, and of the first one, two and three.
KINSHIP = np.dtype([("whole", "u4"), ("starts", "u4", _DEPTH)])


def kinship_of(name: str) -> tuple[int, list[int]]:
    stems = [stem(word) for word in name_words(name)]
    whole, *starts = (crc32(" ".join(stems[:end]).encode()) for end in (None, *range(1, _DEPTH + 1)))
    return whole, starts


def kinship_among(names: Records) -> Features:
    """Tell for each pair whether the row's name extends the column's, and whether they start alike."""
    whole, starts = names["whole"], names["starts"].T
    differ = whole[:, None] != whole
    return {
        "detail": ((starts[:, :, None] == whole).any(axis=0) & differ).astype(np.float32),
        "sibling": ((starts[0][:, None] == starts[0]) & differ).astype(np.float32),
    }
