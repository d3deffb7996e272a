"""Walks a query the way a database does: CTEs, then FROM, then each clause in its own scope.

sqlglot's `qualify` is not used: it stops at the first problem, lets several kinds through, and
applies one set of scoping rules to every dialect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.from_clause import FromClause
from sql_analysis.lookup import (
    tables_written,
)
from sql_analysis.parsing import TOO_DEEP, UnreadableError, parse_expression
from sql_analysis.resolution import (
    Binding,
    Block,
    ColumnEquality,
    ColumnName,
    Output,
    Relation,
    Resolution,
    SqlProblem,
)
from sql_analysis.scope import QueryScope
from sql_analysis.scripts import parse_script

MAX_EXPANDED = (
    50_000  # columns behind all of a query's stars: `*, *` through a chain of CTEs doubles each time
)

_CLAUSES_DONE_APART = {"with_", "from_", "joins", "laterals", "expressions", "hint", "settings", "options"}
_CLAUSE_LIKE = {"distinct": "order", "sort": "order", "cluster": "order", "distribute": "order"}
_CLAUSE_LIKE |= {"limit": "order", "prewhere": "where"}


def resolve(sql: str, catalog: Catalog) -> Resolution:
    """What one read-only query or script names. Whatever is wrong is in `problems`; this never raises."""
    try:
        values, tree = parse_script(sql, catalog.dialect)
        resolver = _Resolver(sql, catalog)
        variables: list[Output] = []
        for each in values:
            if each.value:
                resolver.expression(
                    each.value, QueryScope(aliases=(*variables, *map(Output, each.parameters)))
                )
            variables += map(Output, each.variables)
        found = resolver.finish(tree, resolver.query(tree, QueryScope(aliases=tuple(variables))).outputs)
        return replace(found, preamble=tuple(each.value for each in values if each.value))
    except UnreadableError as error:
        return Resolution(sql, catalog.dialect, problems=(error.problem,))
    except RecursionError:
        return Resolution(sql, catalog.dialect, problems=(TOO_DEEP,))


def resolve_expression(
    expression: str, table: Table, catalog: Catalog, *, other_tables: bool = False, paths: bool = False
) -> Resolution:
    """The same for a condition or an aggregate over one table. `tree` is the expression itself.

    With `other_tables`, it may also name `other_table.column`; joining that table is the caller's business.
    With `paths`, it may name a field as `column.field` in any dialect, as a metric does.
    """
    try:
        tree = parse_expression(expression, catalog.dialect)
        resolver = _Resolver(expression, catalog)
        if paths:
            resolver.rules = resolver.rules.with_dotted_paths()
        reached = [table, *(_reached(tree, table, catalog) if other_tables else ())]
        relation, *others = (resolver.relation_of(each, each.name, exp.Table()) for each in reached)
        resolver.blocks.append(Block(exp.Select(), [relation, *others]))
        resolver.expression(tree, QueryScope([relation], outer=QueryScope(others, qualified_only=True)))
        return resolver.finish(tree, ())
    except UnreadableError as error:
        return Resolution(expression, catalog.dialect, problems=(error.problem,))
    except RecursionError:
        return Resolution(expression, catalog.dialect, problems=(TOO_DEEP,))


def _reached(tree: exp.Expr, table: Table, catalog: Catalog) -> list[Table]:
    others: dict[TableName, Table] = {}
    for column in (node for node in tree.find_all(exp.Column) if not node.find_ancestor(exp.Select)):
        parts = [part for part in column.parts if isinstance(part, exp.Identifier)]
        for cut in range(1, len(column.parts)):
            tables = tables_written(parts[:cut], catalog)
            if len(tables) == 1 and tables[0].full_name != table.full_name:
                # A table that has a record's name does not hide the record's fields.
                is_own = table.column(parts[0].name) and not tables[0].column(column.parts[cut].name)
                others |= {} if is_own else {tables[0].full_name: tables[0]}
    return list(others.values())


class _Resolver(FromClause):
    def __init__(self, sql: str, catalog: Catalog) -> None:
        super().__init__(sql, catalog)
        self.blocks: list[Block] = []
        self.expanded = 0

    def finish(self, tree: exp.Expr, outputs: tuple[Output, ...]) -> Resolution:
        problems = sorted(self.problems.values(), key=lambda p: p.position.start if p.position else 0)
        blocks = tuple(self.blocks)
        return Resolution(
            self.sql,
            self.dialect,
            tree,
            tuple(problems),
            blocks,
            outputs,
            self.bindings,
            self.qualifiers,
            self.holders,
            self.accesses,
        )

    def query(self, node: exp.Expr, scope: QueryScope, itself: Relation | None = None) -> Relation:
        """A query's result, as a relation without a name. `itself` is the CTE that it may recur to."""
        scope = self._with_ctes(node, scope)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            result = self._set_operation(node, scope, itself)
        elif isinstance(node, exp.Subquery):
            result = self.query(node.this, scope, itself)
        elif isinstance(node, exp.Table | exp.Pivot):
            block = Block(exp.Select())
            self.add_source(node if isinstance(node, exp.Table) else node.this, None, block, scope)
            self.blocks.append(block)
            return Relation("", node, open=True)
        else:
            self.expression(node, scope)
            return Relation("", node, open=True)
        if order := node.args.get("order"):
            # Some dialects order a UNION by a name from any of its branches.
            inputs = [relation for block in result.blocks for relation in block.relations]
            aliases = tuple(output for block in result.blocks for output in block.outputs)
            first = tuple(result.blocks[0].outputs) if result.blocks else ()
            self._clause("order", order, QueryScope(inputs, aliases, scope.ctes, scope), first)
        return result

    def expression(self, node: exp.Expr, scope: QueryScope) -> None:
        variables = set()  # the x of [x * 2 FOR x IN list]
        for part in node.walk(bfs=False, prune=lambda part: isinstance(part, exp.Query | exp.Column)):
            if isinstance(part, exp.Query):
                self.query(part, scope)
            elif isinstance(part, exp.Comprehension):
                variables.add(part.expression.name)
            elif isinstance(part, exp.Column) and not (
                _names_an_argument(part) or part.parts[0].name in variables
            ):
                self.bind(part, scope)

    def _with_ctes(self, node: exp.Expr, scope: QueryScope) -> QueryScope:
        if not (clause := node.args.get("with_")):
            return scope
        recursive = clause.args.get("recursive") or not self.rules.recursion_needs_keyword
        ctes = dict(scope.ctes)
        scope = replace(scope, ctes=ctes)
        for cte in clause.expressions:
            name = self.alias(cte)
            if cte.args.get("scalar"):  # ClickHouse: WITH 1 AS one
                scope = QueryScope((), (Output(name),), ctes, scope)
                continue
            itself = Relation(name, cte, open=True)
            if recursive and isinstance(cte.this.unnest(), exp.SetOperation):
                ctes[self.rules.key(name)] = itself
            result = self.renamed(self.query(cte.this, scope, itself), cte)
            ctes[self.rules.key(name)] = replace(result, open=result.open or bool(clause.args.get("search")))
        return scope

    def _set_operation(self, node: exp.SetOperation, scope: QueryScope, itself: Relation | None) -> Relation:
        branches, first = [], node
        while True:  # a long UNION is a deep tree
            branches.append(first.expression)
            if not isinstance(first.this, exp.SetOperation) or first.this.args.get("with_"):
                break
            first = first.this
        head = self.query(first.this, scope)
        outputs = tuple(Output(o.name, named_after=o.named_after) for o in head.outputs)
        result = Relation("", node, outputs, head.open or bool(node.args.get("by_name")), blocks=head.blocks)
        if itself:
            anchor = self.renamed(result, itself.node)
            itself.outputs, itself.open = anchor.outputs, anchor.open
        for branch in reversed(branches):
            result.blocks += self.query(branch, scope).blocks
        result.outputs = tuple(
            replace(output, mixes=_origins_at(index, result.blocks)) for index, output in enumerate(outputs)
        )
        return result

    def _select(self, select: exp.Select, outer: QueryScope) -> Relation:
        block = Block(select)
        if source := select.args.get("from_"):
            self.add_source(source.this, None, block, outer)
        self.add_joins(select, block, outer)
        scope = QueryScope([r for r in block.relations if not r.only_filters], (), outer.ctes, outer)
        is_open = self._select_list(block, scope)

        outputs = tuple(block.outputs)
        written = tuple(o for o in outputs if o.expression and isinstance(o.expression.parent, exp.Alias))
        aliases = written if self.rules.only_written_aliases else outputs
        for index, relation in enumerate(block.relations):
            if relation.join and (condition := relation.join.args.get("on")):
                nested = len(list(relation.join.this.find_all(exp.Join)))
                seen = block.relations[: None if self.rules.joins_look_ahead else index + nested + 1]
                seen = [other for other in seen if other is relation or not other.only_filters]
                self._clause("joins", condition, replace(scope, relations=seen), written)
        for clause, value in select.args.items():
            if clause not in _CLAUSES_DONE_APART:
                for node in value if isinstance(value, list) else [value]:
                    if isinstance(node, exp.Expr):
                        self._clause(
                            _CLAUSE_LIKE.get(clause, clause),
                            node,
                            scope,
                            written if clause == "where" else aliases,
                        )
        block.links += self._equalities(block)
        self.blocks.append(block)
        return Relation("", select, outputs, is_open, blocks=(block,))

    def _clause(self, clause: str, node: exp.Expr, scope: QueryScope, aliases: Sequence[Output]) -> None:
        if clause not in self.rules.alias_clauses:
            self.expression(node, scope)
            return
        with_aliases = replace(scope, aliases=scope.aliases or aliases)
        for item in _items(node) if clause in ("order", "group") else [node]:
            if not isinstance(item, exp.Column):
                self.expression(item, scope if self.rules.aliases_only_alone else with_aliases)
            elif not (clause == "order" and self.bind_alias(item, aliases)):
                self.expression(item, with_aliases)

    def _select_list(self, block: Block, scope: QueryScope) -> bool:
        """Fills in the block's outputs, and says whether there may be more."""
        is_open = False
        items = block.select.expressions
        aliases: dict[str, Output] = {}
        if self.rules.aliases_look_ahead:
            defined = (alias for item in items for alias in item.find_all(exp.Alias))
            aliases = {self.rules.key(name): Output(name) for name in map(self.alias, defined)}
        for item in items:
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
                is_open |= self._star(item, block, scope)
                continue
            named = aliases.keys() & map(self.rules.key_of, item.find_all(exp.Identifier)) if aliases else ()
            self.expression(item, replace(scope, aliases=[aliases[key] for key in named]))
            block.outputs.append(output := self._output(item))
            is_open |= isinstance(item, exp.Aliases) or bool(item.find(exp.Columns)) or item.is_star
            if item.alias and "expressions" in self.rules.alias_clauses:
                aliases[self.rules.key(output.name)] = output
        return is_open

    def _output(self, item: exp.Expr) -> Output:
        inner = item.unalias()
        while isinstance(inner, exp.Paren):
            inner = inner.this
        via = self.bound(inner)
        if via is None:
            return Output(self.alias(item) if item.alias else self._default_name(inner), None, item.unalias())
        output = replace(via.output, expression=item.unalias(), via=via)
        if item.alias:
            return replace(output, name=self.alias(item), named_after=None)
        return replace(output, name=self._default_name(inner)) if id(inner) in self.accesses else output

    def _default_name(self, node: exp.Expr) -> str:
        """What a column with no alias is called: PostgreSQL uses the function's name, others the text."""
        while isinstance(node, exp.Cast | exp.Window | exp.Filter) and self.rules.case == "lower":
            node = node.this
        if isinstance(node, exp.Dot):
            node = exp.Column(this=node.expression)
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            return self.rules.stored(node.this)
        if isinstance(node, exp.Func) and self.rules.case == "lower" and "start" in node.meta:
            return self.sql[node.meta["start"] : node.meta["end"] + 1].lower()
        return node.sql(self.dialect) if isinstance(node, exp.AggFunc) else node.output_name

    def _star(self, item: exp.Expr, block: Block, scope: QueryScope) -> bool:
        relations, star = scope.relations, item
        if isinstance(item, exp.Column):
            if not (relation := self.starred(item, scope)):
                return True
            relations, star = [relation], item.this
        self.expanded += sum(len(relation.outputs) for relation in relations)
        if self.expanded > MAX_EXPANDED:
            raise UnreadableError(
                SqlProblem("too-complex", "Its stars stand for too many columns. Name them.")
            )
        self.expression(star, replace(scope, relations=relations))
        dropped = {name.name.lower() for name in star.args.get("except_") or ()}
        dropped |= {alias.this.name.lower() for alias in star.args.get("rename") or ()}
        added = [*(star.args.get("replace") or ()), *(star.args.get("rename") or ())]
        dropped |= {alias.alias.lower() for alias in added}
        block.outputs += [
            replace(o, expression=None, via=Binding(relation, o))
            for relation in relations
            for o in relation.outputs
            if o.name.lower() not in dropped
            and (star is not item or self.rules.key(o.name) not in relation.merged)
        ]
        block.outputs += map(self._output, added)
        return any(relation.open for relation in relations)

    def _equalities(self, block: Block) -> Iterator[ColumnEquality]:
        for condition in block.conditions():
            if isinstance(condition, exp.EQ | exp.NullSafeEQ):
                left, right = (self.bound(side.unnest()) for side in (condition.left, condition.right))
                if left and right and left.relation is not right.relation:
                    yield ColumnEquality(left, right, condition)


def _origins_at(index: int, branches: Sequence[Block]) -> frozenset[ColumnName]:
    outputs = (block.outputs[index] for block in branches if index < len(block.outputs))
    return frozenset(origin for output in outputs for origin in output.origins)


def _items(node: exp.Expr) -> Iterator[exp.Expr]:
    """The expressions that an ORDER BY or GROUP BY lists."""
    lists = (exp.Order, exp.Ordered, exp.Group, exp.Distinct, exp.Tuple, exp.Paren)
    if isinstance(node, (*lists, exp.Rollup, exp.Cube, exp.GroupingSets)):
        for child in node.iter_expressions():
            yield from _items(child)
    else:
        yield node


def _names_an_argument(column: exp.Column) -> bool:
    return column.arg_key == "this" and isinstance(column.parent, exp.Kwarg | exp.PropertyEQ)
