"""Lists come a page at a time."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from pydantic import BaseModel, Field

Item = TypeVar("Item")


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10_000_000)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="How many there are on all pages together.")


def page(rows: QuerySet[Any] | Sequence[Any], paging: Paging, present: Callable[[Any], Item]) -> Page[Item]:
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    return Page(
        items=[present(row) for row in rows[paging.offset : paging.offset + paging.limit]], count=count
    )
