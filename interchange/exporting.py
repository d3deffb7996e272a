"""What every writer is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from governance.content import Content
from schema_recall.catalog import Catalog


@dataclass(frozen=True)
class Approved:
    content: Content
    version: int
    approved_by: str
    approved_at: datetime
    basis: str
    review_due: datetime | None
    is_served: bool
    text: str = ""  # as an agent receives it; only for what is pinned, and for corrections


@dataclass(frozen=True)
class Knowledge:
    """A workspace as one person sees it. Entries are in the order of their keys, and catalogs of their names."""

    workspace: str
    entries: Sequence[Approved]
    catalogs: Sequence[Catalog]


@dataclass(frozen=True)
class Export:
    files: dict[str, bytes]
    notes: tuple[str, ...] = ()
