"""Which of an environment's schemas stands for each of its source's."""

import glob
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from common.errors import InvalidError
from sql_analysis.catalog import TableName


class SchemaName(NamedTuple):
    """A schema, in folded case. An empty database stands for any."""

    database: str
    schema: str

    @classmethod
    def of(cls, table: TableName) -> Self:
        return cls(table.database.casefold(), table.schema.casefold())

    @classmethod
    def parse(cls, text: str) -> Self:
        database, _, schema = text.casefold().rpartition(".")
        return cls(database, schema)

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    def covers(self, other: "SchemaName") -> bool:
        """A database counts only where both name one."""
        return self.schema == other.schema and (
            self.database == other.database or not (self.database and other.database)
        )


def mapped(schema: SchemaName, schemas: Mapping[str, str]) -> SchemaName | None:
    """Return what the mapping says for the source's schema. `database.schema` wins over `schema`."""
    pairs = sorted((SchemaName.parse(ours), theirs) for ours, theirs in schemas.items())
    return next((SchemaName.parse(theirs) for ours, theirs in reversed(pairs) if ours.covers(schema)), None)


def patterns(schemas: Iterable[SchemaName]) -> tuple[str, ...]:
    """Return the patterns of a `SchemaFilter` that match these schemas, in any database."""
    return tuple(sorted({glob.escape(each.schema) for each in schemas}))


def read_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """Return the mapping that texts such as `analytics=pr_12` give."""
    schemas = {}
    for pair in pairs:
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if not (ours and theirs) or ours in schemas:
            raise InvalidError(f"Map each schema once, as in analytics=pr_12, and not as {pair[:100]!r}.")
        schemas[ours] = theirs
    return schemas
