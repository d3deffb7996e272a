"""What the names in a model's SQL stand for: datasets, fields, measures and stored columns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from interchange.formats.semantic.model import (
    FIELD_MARK,
    TABLE_MARK,
    ImportedModel,
    ModelDataset,
    ModelField,
    ModelMeasure,
    ModelSql,
)
from interchange.reading import InexpressibleError


class StoredName(NamedTuple):
    """A column of a dataset's table, and then any fields inside it."""

    dataset: ModelDataset
    parts: Sequence[exp.Expr]


class FieldName(NamedTuple):
    dataset: ModelDataset
    field: ModelField


class ModelNames:
    def __init__(self, model: ImportedModel, has_column: Callable[[ModelDataset, str], bool]) -> None:
        self.model = model
        self._has_column = has_column
        self._datasets = {each.name.casefold(): each for each in model.datasets}
        self._measures: dict[str, list[ModelMeasure]] = {}
        for measure in model.measures:
            self._measures.setdefault(measure.name.casefold(), []).append(measure)

    def dataset(self, name: str) -> ModelDataset:
        if (found := self._datasets.get(name.casefold())) is None:
            raise InexpressibleError(f"it uses {name}, which is not in these files")
        return found

    @cached_property
    def fact(self) -> ModelDataset | None:
        """Return the one dataset whose joins lead to all the others, whose rows `COUNT(*)` then counts."""
        steps = {(each.many.casefold(), each.one.casefold()) for each in self.model.joins}
        roots = self._datasets.keys() - {one for many, one in steps if many != one}
        reached = set(roots)
        while further := {one for many, one in steps if many in reached} - reached:
            reached |= further
        return self._datasets[min(roots)] if len(roots) == 1 and reached >= self._datasets.keys() else None

    def row_value(
        self, column: exp.Column, sql: ModelSql, home: ModelDataset | None, inside: ModelField | None = None
    ) -> StoredName | FieldName:
        """Return what a name means for one row. `inside` is the field whose SQL it stands in."""
        parts: Sequence[exp.Expr] = column.parts
        head = parts[0].name
        if head.startswith(TABLE_MARK):
            if len(parts) == 1:
                raise InexpressibleError("it uses a whole row as a value")
            return StoredName(self._called(head.removeprefix(TABLE_MARK), sql, home), parts[1:])
        if head.startswith(FIELD_MARK):
            qualifier, name = _reference(column)
            dataset = self._called(qualifier, sql, home)
            if (field := dataset.field(name)) is None:
                dataset.require()
                if self.measure(column, sql, home):
                    raise InexpressibleError(f"it uses the measure {name} as a value of each row")
                raise InexpressibleError(f"{dataset.name} has no field {name}")
            return FieldName(dataset, field)
        named = None
        while len(parts) > 1 and (found := self._find(parts[0].name, sql, home)):
            named, parts = found, parts[1:]
        dataset = named or self._holder(parts, sql, home)
        field = dataset.field(parts[0].name) if len(parts) == 1 and sql.plain_names != "columns" else None
        if field is None or field is inside or (field.is_segment and self._has_column(dataset, field.name)):
            return StoredName(dataset, parts)
        is_doubtful = sql.plain_names == "either" and not named and not _repeats_its_name(field)
        if is_doubtful and self._has_column(dataset, field.name):
            raise InexpressibleError(
                f"{field.name} is both a column and a field with another meaning. Rename the field"
            )
        return FieldName(dataset, field)

    def measure(self, column: exp.Column, sql: ModelSql, home: ModelDataset | None) -> ModelMeasure | None:
        """Return the measure that a name outside any aggregate means."""
        if column.parts[0].name.startswith(FIELD_MARK):
            qualifier, name = _reference(column)
        elif sql.plain_names == "columns":
            return None
        else:
            qualifier, name = column.table, column.name
        alike = self._measures.get(name.casefold(), [])
        owner = self._called(qualifier, sql, home).name if qualifier or home else ""
        if own := [each for each in alike if each.dataset.casefold() == owner.casefold()]:
            return own[0]
        return alike[0] if len(alike) == 1 and not qualifier and sql.plain_names != "columns" else None

    def _called(self, name: str, sql: ModelSql, home: ModelDataset | None) -> ModelDataset:
        return (self._find(name, sql, home) if name else home) or self.dataset(name)

    def _find(self, name: str, sql: ModelSql, home: ModelDataset | None) -> ModelDataset | None:
        if name not in sql.aliases and home and home.name.casefold() == name.casefold():
            return home
        return self._datasets.get((sql.aliases.get(name) or self.model.aliases.get(name, name)).casefold())

    def _holder(self, parts: Sequence[exp.Expr], sql: ModelSql, home: ModelDataset | None) -> ModelDataset:
        """Return the dataset of a name that does not begin with one."""
        name = parts[0].name

        def holds(dataset: ModelDataset) -> bool:
            return bool(sql.plain_names != "columns" and dataset.field(name)) or self._has_column(
                dataset, name
            )

        if home and holds(home):
            return home
        if len(parts) > 1:
            raise InexpressibleError(f"it uses {name}, which is not in these files")
        holders = [] if home and sql.plain_names == "columns" else list(filter(holds, self.model.datasets))
        if len(holders) == 1:
            return holders[0]
        if len(holders) > 1 or not (owner := home or self.fact):
            raise InexpressibleError(f"{name} is in {len(holders) or 'none'} of the datasets")
        return owner


def _reference(column: exp.Column) -> tuple[str, str]:
    names = [part.name for part in column.parts]
    if not all(name.startswith(FIELD_MARK) for name in names):
        raise InexpressibleError("it reads inside another field's value")
    qualifier, name = ["", *(name.removeprefix(FIELD_MARK) for name in names)][-2:]
    return qualifier, name


def _repeats_its_name(field: ModelField) -> bool:
    return field.sql.text.removeprefix("${TABLE}.").strip('"` \n').casefold() == field.name.casefold()
