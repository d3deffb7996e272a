"""What FROM and JOIN bring into a SELECT."""

from abc import ABC, abstractmethod
from dataclasses import replace

from sqlglot import exp

from sql_analysis.catalog import Table, WildcardTable
from sql_analysis.field_binding import FieldBinder
from sql_analysis.lookup import (
    is_system_table,
    nearest_names,
    nearest_tables,
    spell_table,
    tables_written,
    why_left_behind,
)
from sql_analysis.nested import children_of, has_only_known_fields, is_array
from sql_analysis.parsing import UnreadableError
from sql_analysis.resolution import (
    Block,
    ColumnEquality,
    ColumnName,
    Output,
    Relation,
    SqlProblem,
)
from sql_analysis.scope import QueryScope

MAX_RELATIONS = 256

_EXPLODES = (exp.Explode, exp.ExplodeOuter)


class FromClause(FieldBinder, ABC):
    @abstractmethod
    def query(self, node: exp.Expr, scope: QueryScope) -> Relation: ...

    @abstractmethod
    def expression(self, node: exp.Expr, scope: QueryScope) -> None: ...

    def relation_of(self, table: Table, name: str, node: exp.Expr) -> Relation:
        if table.full_name not in self.tables or isinstance(table, WildcardTable):
            self.tables[table.full_name] = table
        names = (ColumnName(table.full_name, column.name) for column in table.columns)
        outputs = tuple(Output(name.column, name, named_after=name) for name in names)
        return Relation(name, node, outputs, open=not outputs, table=table)

    def add_joins(self, node: exp.Expr, block: Block, outer: QueryScope) -> None:
        for join in node.args.get("joins") or ():
            first = len(block.relations)
            self.add_source(join.this, join, block, outer)
            self._merge_columns(join, block.relations[:first], block.relations[first:], block)
        for lateral in node.args.get("laterals") or ():
            self.add_source(lateral, None, block, outer)

    def add_source(self, node: exp.Expr, join: exp.Join | None, block: Block, outer: QueryScope) -> None:
        if _is_parenthesised_join(node) or isinstance(node, exp.Final):
            self.add_source(node.this, join, block, outer)  # (a JOIN b ON ...), or ClickHouse's a FINAL
        else:
            beside = QueryScope(tuple(block.relations), (), outer.ctes, outer)
            relation = self._relation(node, join, beside, outer)
            if pivots := node.args.get("pivots"):
                relation = replace(relation, name=self.alias(pivots[-1]) or relation.name, open=True)
            relation.join = join
            block.relations.append(relation)
            if len(block.relations) > MAX_RELATIONS:
                raise UnreadableError(
                    SqlProblem("too-complex", f"A FROM has more than {MAX_RELATIONS} tables.")
                )
        self.add_joins(node, block, outer)

    def _relation(
        self, node: exp.Expr, join: exp.Join | None, beside: QueryScope, outer: QueryScope
    ) -> Relation:
        if isinstance(node, exp.Subquery):
            found = self.query(node.this, outer if self.rules.lateral_needs_keyword else beside)
        elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            found = replace(self.query(node.this, beside), name=self.alias(node.this), lateral=True)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            found = self._named_table(node, join, beside)
        else:
            for argument in node.iter_expressions():
                if argument.arg_key not in ("joins", "alias"):
                    self.expression(argument, beside)
            if elements := self._elements(node):
                return elements
            called = node.this.name if isinstance(node.this, exp.Anonymous) else node.key
            return self.renamed(Relation(called, node, open=True, lateral=True), node)
        return self.renamed(found, node)

    def _elements(self, node: exp.Expr) -> Relation | None:
        """The UNNEST or EXPLODE of one stored array of records."""
        call = node.this if isinstance(node, exp.Lateral) else node
        arrays = call.expressions if isinstance(call, exp.Unnest) else [call.this] * (type(call) in _EXPLODES)
        binding = self.bound(arrays[0].unnest()) if len(arrays) == 1 else None
        array, origin = binding and self.stored(binding), binding and binding.output.origin
        if not (array and origin and is_array(array.type)):
            return None
        table = self.tables[origin.table]
        if not has_only_known_fields(table, array):
            return None
        element = Output("", origin, via=binding, is_element=True)
        alias = node.args.get("alias")
        if not self.rules.unnest_gives_fields:
            is_open = not (alias and alias.columns)
            return self.renamed(Relation("", node, (element,), is_open, lateral=True, element=element), node)
        fields = children_of(table, array)
        outputs = tuple(
            Output(each.path[-1].name, origin._replace(column=each.name), via=binding) for each in fields
        )
        offset = call.args.get("offset")
        outputs += (Output(offset.name),) if isinstance(offset, exp.Identifier) else ()
        relation = Relation("", node, outputs, offset is True, lateral=True, element=element)
        if alias and not alias.this and alias.columns:  # BigQuery's alias names the element
            relation.name = alias.columns[0].name
        else:
            relation = self.renamed(relation, node)
        return replace(relation, element=replace(element, name=relation.name))

    def _named_table(self, node: exp.Table, join: exp.Join | None, beside: QueryScope) -> Relation:
        parts = [part for part in node.parts if isinstance(part, exp.Identifier)]
        unknown = Relation(self.rules.stored(parts[-1]) if parts else "", node, open=True)
        if not parts or (join and join.kind == "ARRAY"):
            return unknown
        if len(parts) == 1 and (cte := beside.ctes.get(self.rules.key_of(parts[0]))):
            return cte
        tables = tables_written(parts, self.catalog)
        if len(tables) == 1:
            self._doubt_spelling(parts, tables[0])
            return self.relation_of(tables[0], unknown.name, node)
        is_path = self.rules.has_structs and len(parts) > 1  # FROM orders o, o.items
        if is_path and any(self.relations_named(parts[:1], level) for level in beside.outwards()):
            return replace(unknown, lateral=True)
        self._report_table(parts, tables, beside)
        return unknown

    def _report_table(self, parts: list[exp.Identifier], tables: list[Table], scope: QueryScope) -> None:
        written = ".".join(part.sql(self.dialect) for part in parts)
        if tables:
            choices = [spell_table(table, self.catalog) for table in tables[:5]]
            self.report("ambiguous-table", f"More than one schema has a table {written}.", parts, choices)
        elif reason := why_left_behind(parts, self.catalog):
            self.report("unknown-table", reason, parts)
        elif is_system_table(parts, self.dialect):
            message = f"{written} looks like a system table, which the catalog does not describe."
            self.report("unknown-table", message, parts, severity="warning")
        elif not self.has_said_enough and not (self.rules.has_dual and parts[-1].name.lower() == "dual"):
            ctes = nearest_names(parts[-1].name, (cte.name for cte in scope.ctes.values()))
            nearest = (*ctes, *nearest_tables(parts[-1].name, self.catalog))[:3]
            self.report("unknown-table", f"{self.catalog.name} has no table {written}.", parts, nearest)

    def _doubt_spelling(self, parts: list[exp.Identifier], table: Table) -> None:
        expected = ("", self.rules.default_schema.lower(), self.catalog.name.lower())
        if self.rules.table_case_is_a_setting and parts[-1].name != table.name:
            message = f"Table names are case-sensitive on most servers, and this one is not {parts[-1].name}."
        elif (
            len(parts) > 1 and not (table.schema or table.database) and parts[-2].name.lower() not in expected
        ):
            message = f"The catalog records no schema {parts[-2].name}."
        else:
            return
        self.report("unknown-table", message, parts, [spell_table(table, self.catalog)], "warning")

    def renamed(self, relation: Relation, node: exp.Expr) -> Relation:
        """The relation as `AS name (a, b)` presents it."""
        alias = node.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else []
        names = [self.rules.stored(c if isinstance(c, exp.Identifier) else c.this) for c in columns]
        known = relation.outputs
        outputs = [
            replace(known[i], name=name, named_after=None) if i < len(known) else Output(name)
            for i, name in enumerate(names)
        ]
        return replace(
            relation,
            name=self.alias(node) or relation.name,
            node=node,
            outputs=(*outputs, *known[len(outputs) :]) if outputs else known,
            merged=set(),
        )

    def alias(self, node: exp.Expr) -> str:
        alias = node.args.get("alias")
        alias = alias.this if isinstance(alias, exp.TableAlias) else alias
        return self.rules.stored(alias) if isinstance(alias, exp.Identifier) else node.alias

    def _merge_columns(
        self, join: exp.Join, left: list[Relation], right: list[Relation], block: Block
    ) -> None:
        named = [name.this if isinstance(name, exp.Column) else name for name in join.args.get("using") or ()]
        keys: dict[str, exp.Expr] = {self.rules.key_of(n): n for n in named if isinstance(n, exp.Identifier)}
        if join.method == "NATURAL":
            offered = (self.rules.key(output.name) for relation in right for output in relation.outputs)
            keys = {key: join for key in offered if self.offered(left, key)}
        for key, node in keys.items():
            ours, theirs = self.offered(left, key), self.offered(right, key)
            if ours and theirs:
                block.links.append(ColumnEquality(ours[0], theirs[0], node))
                theirs[0].relation.merged.add(key)
            for side, found in ((left, ours), (right, theirs)):
                if not found and not any(relation.open for relation in side):
                    names = ", ".join(relation.name for relation in side)
                    self.report("unknown-column", f"USING needs {node.name}, which {names} lacks.", [node])


def _is_parenthesised_join(node: exp.Expr) -> bool:
    while isinstance(node, exp.Subquery) and not node.alias:
        node = node.this
        if isinstance(node, exp.Table) or (isinstance(node, exp.Subquery) and node.alias):
            return True
    return False
