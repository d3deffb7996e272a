"""Gives a model's items their keys, and adds them to the reading as entries or as skips."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from common.errors import InvalidError
from interchange.dimensions import DimensionKeys, possible_keys
from interchange.formats.semantic.model import ModelDataset, ModelItem
from interchange.formats.semantic.rows import PlacedModel, RowWriter
from interchange.reading import (
    InexpressibleError,
    KeyHolder,
    MissingColumnError,
    Reading,
    Skip,
    key_from,
    to_content,
)
from sql_analysis.catalog import Table

# Names of measures that say nothing without their dataset's.
GENERIC_NAMES = frozenset({"count", "total", "sum", "average", "avg", "amount", "value"})


class ModelEntries:
    def __init__(
        self, placed: PlacedModel, reading: Reading, holders: Callable[[], Mapping[str, KeyHolder]]
    ) -> None:
        self.reading = reading
        self._placed, self._model, self._holders = placed, placed.model, holders
        fields = (field for each in self._model.datasets if not each.is_role for field in each.fields)
        self._named = Counter(
            each.name.casefold() for each in (*fields, *self._model.measures) if each.is_listed
        )

    def add(self, item: ModelItem, key: str, /, *, guards: tuple[str, ...] = (), **fields: Any) -> None:
        shown = {"title": item.title or item.name, "body": item.body, "synonyms": item.synonyms}
        stated = {name: value for name, value in (shown | fields).items() if value}
        source = self._placed.catalog.name
        entry = {"kind": "dictionary", "key": key, "source": source, **stated, **item.settings}
        try:
            to_content(entry, "it does not fit an entry")
        except InvalidError as error:  # one odd item should not keep out a whole project
            raise InexpressibleError(str(error)) from error
        is_exported = "key" in item.settings
        self.reading.add(entry, item.where, based_on=item.based_on, has_own_key=is_exported, guards=guards)

    def add_row_expression(
        self, item: ModelItem, key: str, kind: str, dataset: ModelDataset, sql: str, writer: RowWriter
    ) -> None:
        table = self._placed.spelled(dataset)
        self.add(
            item, key, kind=kind, table=table, expression=sql, joins=writer.joins, local_time=writer.is_local
        )

    def key(self, *names: str) -> str:
        return key_from(*self._model.prefix, *names)

    def take(self, keys: DimensionKeys, dataset: str, item: ModelItem, kind: str) -> str:
        """Return the key of a dimension, segment or metric."""
        is_generic = kind == "metric" and item.name.casefold() in GENERIC_NAMES
        table = self.table_of(dataset)
        return item.key or keys.take(self._qualifier(dataset), item.name, table, kind, is_generic=is_generic)

    def possible_keys(self, dataset: str, item: ModelItem) -> tuple[str, ...]:
        return (item.key,) if item.key else possible_keys(self._qualifier(dataset), item.name)

    def table_of(self, dataset: str) -> Table:
        """Return its table. A measure of the whole model has an empty one."""
        return self._placed.table(self._placed.names.dataset(dataset)) if dataset else Table("", ())

    @contextmanager
    def skipping(
        self, item: ModelItem, key: str, kind: str = "", holds: tuple[str, ...] = ()
    ) -> Iterator[None]:
        try:
            yield
        except InexpressibleError as error:
            invalid = bool(key) and isinstance(error, MissingColumnError)
            self.reading.skips.append(Skip(item.where, str(error), key, kind, holds, invalid=invalid))

    def skipping_keyed(
        self, dataset: str, item: ModelItem, kind: str, key: str = ""
    ) -> AbstractContextManager[None]:
        """Report a skip under the key that the item had before, so that its old version is withheld."""
        holds, ours = self.possible_keys(dataset, item), (kind, self._placed.catalog.name)
        own = holds if self._named[item.name.casefold()] == 1 else holds[-1:]
        held = (each for each in reversed(own) if self._holders().get(each, ())[:2] == ours)
        return self.skipping(item, key or next(held, holds[-1]), kind, holds)

    def _qualifier(self, dataset: str) -> str:
        return "_".join((*self._model.prefix, dataset or self._model.name))
