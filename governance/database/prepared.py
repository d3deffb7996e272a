"""Prepared statements, for the few queries that every request makes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import Model
from psycopg import Cursor

M = TypeVar("M", bound=Model)


@contextmanager
def prepared() -> Iterator[None]:
    """A query that recurs in here is planned once per connection.

    Under row-level security, planning takes longer than answering. The policies still read the caller anew
    each time. This is not Django's `server_side_binding` throughout, which allows only 65,535 parameters.
    """
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    driver = connection.connection
    usual, driver.cursor_factory = driver.cursor_factory, Cursor
    try:
        yield
    finally:
        driver.cursor_factory = usual


class PreparedLookup(Generic[M]):
    """Finds a row by a text field, as `select_related` would. Its SQL is compiled only once.

    Compiling takes Django several times as long as PostgreSQL takes to answer. `related` names foreign keys
    that cannot be null, each after the one that leads to it.
    """

    def __init__(self, model: type[M], field: str, related: Sequence[str]) -> None:
        self._model, self._field = model, field
        self._models: dict[tuple[str, ...], Any] = {(): model}
        for path in (tuple(each.split("__")) for each in related):
            self._models[path] = self._models[path[:-1]]._meta.get_field(path[-1]).related_model

    @cached_property
    def _sql(self) -> str:
        names = [
            "__".join((*path, field.attname))
            for path, model in self._models.items()
            for field in model._meta.concrete_fields
        ]
        found = self._model._default_manager.filter(**{self._field: "text"}).order_by()
        return found.values_list(*names).query.sql_with_params()[0]

    def first(self, value: str) -> M | None:
        with prepared(), connection.cursor() as cursor:
            cursor.execute(self._sql, [value])
            if (row := cursor.fetchone()) is None:
                return None
        values, rows = iter(row), {}
        for path, model in self._models.items():
            own = [
                field.from_db_value(each, None, connection) if hasattr(field, "from_db_value") else each
                for field, each in zip(model._meta.concrete_fields, values, strict=False)
            ]
            rows[path] = model.from_db(connection.alias, None, own)
            if path:
                setattr(rows[path[:-1]], path[-1], rows[path])
        first: M = rows[()]
        return first
