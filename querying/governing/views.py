"""What a source's views read, and their SQL where it can be followed."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from querying.governing.names import words_in
from sql_analysis import Resolution
from sql_analysis.catalog import Catalog, Table, TableName
from sql_check.rules.table_functions import unknown_table_functions
from sql_check.runnable.text import resolve_plain, written_name
from sql_check.runnable.views import reads_unknown_tables


class ViewRead(NamedTuple):
    table: Table | None  # None where it could be any
    hidden_by: Table | None = None  # a view on the way whose SQL cannot be followed


@dataclass(frozen=True, eq=False)
class Views:
    catalog: Catalog

    def followed(self, view: Table) -> Resolution | None:
        """Return the view's query if it can stand in the view's place."""
        found = self._resolved(view)
        return found if not found.errors and self._is_sound(view, found) else None

    def behind(self, table: Table) -> list[ViewRead]:
        """Return what the table reads, at any depth, if it is a view."""
        reads: list[ViewRead] = []
        pending, seen = [ViewRead(table)], {(table.full_name, False)}
        while pending:
            view, hidden_by = pending.pop()
            for read in self._read_by(view) if view and view.kind == "view" else ():
                reads.append(read := read._replace(hidden_by=hidden_by or read.hidden_by))
                if read.table and (mark := (read.table.full_name, bool(read.hidden_by))) not in seen:
                    seen.add(mark)
                    pending.append(read)
        return reads

    def over(self, tables: Collection[TableName]) -> set[TableName]:
        """Return the views that may read these tables, going by the names in their SQL."""
        views = [table for table in self.catalog.tables if table.kind == "view"]
        readers: defaultdict[TableName | None, list[TableName]] = defaultdict(list)
        for view in views:
            for table in (None,) if self._may_read_anything(view) else self._mentioned_by(view):
                readers[table.full_name if table else None].append(view.full_name)
        found: set[TableName] = set()
        pending: list[TableName | None] = [None, *tables]
        while pending:
            pending += (new := set(readers.get(pending.pop(), ())) - found)
            found |= new
        return found

    def _read_by(self, view: Table) -> Iterator[ViewRead]:
        if self._may_read_anything(view):
            yield ViewRead(None, view)
        elif found := self.followed(view):
            yield from (ViewRead(relation.table) for relation in found.relations if relation.table)
        else:
            yield from (ViewRead(table, view) for table in self._mentioned_by(view))

    def _may_read_anything(self, view: Table) -> bool:
        found = self._resolved(view)
        return (
            not view.definition
            or any(unknown_table_functions(found))
            or reads_unknown_tables(found, self.catalog)
        )

    def _resolved(self, view: Table) -> Resolution:
        if view.full_name not in self._resolutions:
            self._resolutions[view.full_name] = resolve_plain(view.definition, self.catalog)
        return self._resolutions[view.full_name]

    def _is_sound(self, view: Table, found: Resolution) -> bool:
        """Tell whether it has the view's columns, and each name surely means the table that was found."""
        nodes = {id(relation.node) for relation in found.relations}
        tables = found.tree.find_all(exp.Table) if found.tree else ()
        unqualified = (r.table for r in found.relations if r.table and len(written_name(r.node)) == 1)
        return (
            all(id(table) in nodes for table in tables)
            and not any(
                t.schema != view.schema and self.catalog.find(t.name, view.schema) for t in unqualified
            )
            and len(view.columns) in (0, len(found.outputs))
        )

    def _mentioned_by(self, view: Table) -> list[Table]:
        words = words_in(view.definition)
        named = (table for word in (*words, "") for table in self._by_word.get(word, ()))
        wildcards = (
            t
            for word in words
            if f"{word}*" in view.definition.casefold()
            for t in self.catalog.wildcards(f"{word}*")
        )
        shards = (self.catalog.by_name[name] for table in wildcards for name in table.shards)
        return [*(table for table in named if table is not view and words_in(table.name) <= words), *shards]

    @cached_property
    def _by_word(self) -> dict[str, list[Table]]:
        index = defaultdict(list)
        for table in self.catalog.tables:
            index[min(words_in(table.name), default="")].append(table)
        return index

    @cached_property
    def _resolutions(self) -> dict[TableName, Resolution]:
        return {}
