"""Tables that look like a history, a backup or a staging copy of another."""

from collections import defaultdict
from collections.abc import Sequence

from matching.spelling import name_words
from matching.words import stem, terms
from schema_recall.catalog import Table, TableName
from schema_recall.joins.families import column_overlap

_MARKS = frozenset(
    terms("archive backup bak bkp copy deprecated dev history legacy old raw sandbox scratch snapshot")
    + terms("staging stg temp test tmp")
)
_MIN_SHARED_COLUMNS = 0.6
_MAX_ORIGINALS = 20


def find_copies(tables: Sequence[Table]) -> dict[TableName, tuple[str, ...]]:
    """Each copy, with the stems that mark it as one: `orders_bak`, or `staging.orders`, beside `orders`."""
    originals = defaultdict(list)
    marked = []
    for table in tables:
        name = [stem(word) for word in name_words(table.name) if not word.isdigit()]
        place = [stem(word) for part in (table.database, table.schema) for word in name_words(part)]
        plain = tuple(word for word in name if word not in _MARKS)
        if marks := tuple(word for word in (*place, *name) if word in _MARKS):
            marked.append((table, plain, marks))
        else:
            originals[plain].append(table)
    return {
        table.full_name: marks
        for table, plain, marks in marked
        if any(
            column_overlap(table, other) >= _MIN_SHARED_COLUMNS for other in originals[plain][:_MAX_ORIGINALS]
        )
    }
