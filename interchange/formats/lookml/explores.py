"""What Explores say about views: their joins, their always-on filters and their access filters."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from interchange.formats.lookml.schemas import LookmlExplore, LookmlJoin, LookmlView
from interchange.formats.lookml.views import filter_sql, filter_type
from interchange.formats.semantic.model import ModelFilter, ModelJoin, ModelRoute, ModelSql
from interchange.reading import InexpressibleError, Skip

PER_USER = re.compile(r"_user_attributes|_access_filters")
_SAYS_MORE = re.compile(r"(?i)\b(and|or)\b|\{%")
_ONLY_DEFAULTS = ("date", "input", "week", "month", "quarter", "year")


class Explores:
    def __init__(self, explores: Sequence[LookmlExplore], views: Mapping[str, LookmlView]) -> None:
        self._explores, self._views = explores, views
        uses = {pair for explore in explores for pair in explore.views.items()}
        meanings = Counter(alias for alias, _ in uses)
        # Only a name that means one view wherever it is used can be read outside its Explore.
        self.aliases = {
            alias: view for alias, view in uses if meanings[alias] == 1 and alias != view and view in views
        }
        joined = {join.name for explore in explores for join in explore.joins}
        self.roles = {
            alias: view
            for alias, view in sorted(self.aliases.items())
            if alias in joined and alias not in views
        }
        joins = (join for explore in explores for join in explore.joins)
        self.unnested = {join.view or join.name for join in joins if join.sql is not None}
        self.skips: list[Skip] = []
        self._stated = [(explore, self._always(explore)) for explore in explores]

    def joins(self) -> Iterator[ModelJoin]:
        """Yield first those of a view's own Explore, since the first of two alike is taken."""
        stated = [(explore, join) for explore in self._explores for join in explore.joins]
        stated.sort(key=lambda pair: (pair[1].relationship == "one_to_many", pair[0].name != pair[0].base))
        for explore, join in stated:
            where = f"{join.file}, explore {explore.name}, join {join.name}"
            try:
                ends = self._join(explore, join)
            except InexpressibleError as error:
                ends = {"many": explore.base, "one": join.name, "refusal": str(error)}
            yield ModelJoin(name=join.name, where=where, **ends)

    def _join(self, explore: LookmlExplore, join: LookmlJoin) -> dict[str, Any]:
        if join.relationship == "many_to_many" or join.type == "cross":
            raise InexpressibleError("it is many-to-many, and a join must lead to one row")
        other, condition = self._joined_to(explore, join)
        ends = [condition.aliases[other], condition.aliases[join.name]]
        many, one = reversed(ends) if join.relationship == "one_to_many" else ends
        if many == one:
            raise InexpressibleError(f"it joins {one} to itself under a name that means several views")
        return {
            "many": many,
            "one": one,
            "condition": condition,
            "is_one_to_one": join.relationship == "one_to_one",
            "is_inner": join.type == "inner",
        }

    def _joined_to(self, explore: LookmlExplore, join: LookmlJoin) -> tuple[str, ModelSql]:
        """Return the name of the view at its other end, and its condition."""
        datasets, text = self._datasets(explore), self._on(join)
        if not text or join.sql_where or join.sql_table_name:
            raise InexpressibleError(
                "only a join with sql_on or foreign_key, and no sql_where or sql_table_name, is read"
            )
        text = _qualified(text, explore)
        others = {name for name in re.findall(r"(\w+)\.", text) if name in datasets} - {join.name}
        if len(others) != 1 or not re.search(rf"\b{re.escape(join.name)}\.", text):
            raise InexpressibleError(f"its sql_on does not join {join.name} to just one other view")
        return others.pop(), ModelSql(text, aliases=datasets)

    def routes(self, view: str) -> tuple[ModelRoute, ...]:
        """Return the ways in which Explores come to it, or none if some Explore shows all of its rows."""
        if any(explore.base == view for explore in self._explores):
            return ()
        routes = [
            self._route(explore, join, always)
            for explore, always in self._stated
            for join in explore.joins
            if (join.view or join.name) == view
        ]
        if any(route.datasets[1:] == () and not route.refusal for route in routes):
            return ()
        return tuple(sorted(routes, key=lambda route: (view not in route.datasets, len(route.datasets))))

    def _route(self, explore: LookmlExplore, last: LookmlJoin, always: ModelFilter | None) -> ModelRoute:
        joins, names, conditions = {join.name: join for join in explore.joins}, [last.name], list[ModelSql]()
        refusal = always.refusal if always else ""
        try:
            while join := joins.pop(names[0], None):
                if join.type in ("full_outer", "cross"):  # it keeps all of its view's rows
                    refusal = "a filter meets a full outer or cross join" if always else ""
                    break
                other, condition = self._joined_to(explore, join)
                names.insert(0, other)
                conditions.insert(0, condition)
        except InexpressibleError as error:
            refusal = str(error)
        return ModelRoute(
            name=f"the Explore {explore.name}",
            where=explore.file,
            refusal=refusal,
            datasets=tuple(map(self._datasets(explore).__getitem__, names)),
            conditions=(*conditions, *([always.sql] if always else [])),
        )

    def _on(self, join: LookmlJoin) -> str:
        view = self._views.get(join.view or join.name)
        keys = [each.name for each in view.dimensions if each.primary_key == "yes"] if view else []
        if join.sql_on or not (join.foreign_key and len(keys) == 1):
            return join.sql_on
        return f"${{{join.foreign_key}}} = ${{{join.name}.{keys[0]}}}"

    def _datasets(self, explore: LookmlExplore) -> dict[str, str]:
        named = {alias: alias if alias in self.roles else view for alias, view in explore.views.items()}
        return named | {explore.base_alias: explore.base}

    def filters(self) -> Iterator[ModelFilter]:
        """Yield each filter once, however many Explores have it."""
        distinct: dict[tuple[str, ...], ModelFilter] = {}
        for explore, always in self._stated:
            for each in [*self._policies(explore), *([self._scoped(always, explore)] if always else [])]:
                identity = (each.dataset, each.scope, each.sql.text, each.refusal and each.where)
                first = distinct.get(identity, each)
                distinct[identity] = replace(
                    first, reaches=first.reaches + each.reaches, hides=first.hides + each.hides
                )
        names = Counter[tuple[str, str]]()
        for each in distinct.values():
            names[each.scope, each.name] += 1
            count = names[each.scope, each.name]
            yield each if count == 1 else replace(each, name=f"{each.name}_{count}")

    def _always(self, explore: LookmlExplore) -> ModelFilter | None:
        """Return all that it adds to a query that no one has filtered."""
        where, base = f"{explore.file}, explore {explore.name}", self._views.get(explore.base)
        if explore.sql_always_having:
            reason = "its sql_always_having depends on the query's groups, and is not read"
            self.skips.append(Skip(f"{where}, conditions", reason, lost_filter="always-on"))
        common: dict[str, Any] = {"name": explore.name, "where": f"{where}, filters", "dataset": explore.base}
        views = {alias: self._views[view] for alias, view in explore.views.items() if view in self._views}
        # One test of a user attribute is only an access filter. Any more changes everyone's figures.
        text = explore.sql_always_where
        tests = [] if PER_USER.search(text) and not _SAYS_MORE.search(text) else [text]
        try:
            if explore.sql_table_name:
                raise InexpressibleError("it reads its view from another table")
            for name, expression in (
                explore.always_filter.filter_pairs + explore.conditionally_filter.filter_pairs
            ):
                qualifier, _, field = name.rpartition(".")
                view = views.get(qualifier or explore.base_alias)
                if (
                    view
                    and expression.strip()
                    and filter_type(view, field) in _ONLY_DEFAULTS
                    and "NULL" not in expression.upper()
                ):
                    reason = f"{expression!r} is only a default, and a request gives its own dates and inputs"
                    self.skips.append(Skip(f"{where}, always_filter {name}", reason))
                elif "'" in expression:
                    raise InexpressibleError(
                        f"its always_filter {expression!r} holds a quote, and is not read"
                    )
                elif base and expression.strip():
                    tests.append(filter_sql(name, expression, base, views))
        except InexpressibleError as error:
            return ModelFilter(**common, scope="segment", refusal=str(error))
        if not (tests := list(filter(None, [*tests, *self._demands_of_joins(explore, " ".join(tests))]))):
            return None
        text = tests[0] if len(tests) == 1 else " AND ".join(f"({test}\n)" for test in tests)
        sql = ModelSql(
            re.sub(rf"\$\{{{re.escape(explore.base_alias)}\.", "${", text), aliases=self._datasets(explore)
        )
        title = f"Rows of the Explore {explore.name}"
        return ModelFilter(**common, scope="segment", title=title, sql=sql)

    def _demands_of_joins(self, explore: LookmlExplore, filters: str) -> Iterator[str]:
        """Yield what is demanded of rows by the joins that every query makes, for `filters` or by itself."""
        joins = {join.name: join for join in explore.joins}
        pending = [*explore.always_join, *re.findall(r"(\w+)\.", filters)]
        while pending:
            if join := joins.pop(pending.pop(), None):
                pending += [*join.required_joins, *re.findall(r"(\w+)\.", join.sql_on)]
                yield join.sql_where
                if join.type == "inner" or re.search(r"(?i)\binner\b|^\s*join\b", join.sql or ""):
                    yield self._on(join) or join.sql or ""

    def _scoped(self, always: ModelFilter, explore: LookmlExplore) -> ModelFilter:
        """Return a rule, which binds every query, only if no Explore shows the table without it."""
        pairs = self._stated
        alike = [
            other
            for other, its in pairs
            if its
            and its.dataset == always.dataset
            and (its is always or (its.sql.text == always.sql.text and not its.refusal))
        ]
        elsewhere = {
            self._table(view) for other, _ in pairs if other not in alike for view in other.views.values()
        }
        rivals = [other for other, _ in pairs if other not in alike and other.base == explore.base]
        if self._table(explore.base) not in elsewhere:
            children = (
                join.view or join.name
                for other in alike
                for join in other.joins
                if self._belongs(other, join)
            )
            own = (
                view for view in children if self._table(view) not in {*elsewhere, self._table(explore.base)}
            )
            return replace(always, scope="rule", applies_to=tuple(dict.fromkeys(own)))
        # A view's measures give the figures of the Explore of its name, or else of the only one that uses it.
        is_own = any(other.name == explore.base for other in alike) or not (
            rivals or self._is_joined(explore.base)
        )
        if is_own and any(other.name == explore.base for other in rivals):
            always = replace(
                always, refusal="two models filter it differently. Import each model's files alone"
            )
        return replace(always, scope="measures" if is_own else "segment")

    def _belongs(self, explore: LookmlExplore, join: LookmlJoin) -> bool:
        """Return whether each row of the joined view belongs to one row of the Explore's own."""
        try:
            ends = self._join(explore, join)
        except InexpressibleError:
            return False
        return bool(ends["one"] == explore.base and (join.view or join.name) in self._views)

    def _is_joined(self, view: str) -> bool:
        return any((join.view or join.name) == view for explore in self._explores for join in explore.joins)

    def _table(self, name: str) -> str:
        view = self._views.get(name)
        spelled = view.sql_table_name if view and view.sql_table_name else name
        return re.sub(r'[`"\[\]\s]', "", spelled).rpartition(".")[2].casefold()

    def _policies(self, explore: LookmlExplore) -> Iterator[ModelFilter]:
        where = f"{explore.file}, explore {explore.name}"
        if PER_USER.search(
            explore.sql_always_where + "".join(join.sql_on + join.sql_where for join in explore.joins)
        ):
            refusal = "its SQL reads a user attribute in Liquid. Write that as a row policy"
            yield ModelFilter(
                name=explore.name,
                where=f"{where}, Liquid",
                dataset=explore.base,
                scope="policy",
                refusal=refusal,
            )
        if explore.access_filter_fields:
            reason = "access_filter_fields is not read. Write it as an access_filter"
            self.skips.append(Skip(f"{where}, access_filter_fields", reason, lost_filter="access"))
        unfiltered = (other for other in self._explores if not other.access_filters)
        shown = {self._table(view) for other in unfiltered for view in other.views.values()}
        joined = [view for view in explore.views.values() if view != explore.base]
        for each in explore.access_filters:
            name, attribute = each.get("field", ""), each.get("user_attribute", "")
            alias, _, field = name.rpartition(".")
            view = explore.views.get(alias or explore.base_alias, alias)
            yield ModelFilter(
                name=f"{view}_{field}_{attribute}",
                where=f"{where}, access_filter {name}",
                title=f"Members see only their {attribute} in {view}",
                dataset=self._datasets(explore).get(alias or explore.base_alias, alias),
                reaches=(explore.base,),
                hides=tuple(view for view in joined if self._table(view) not in shown),
                scope="policy",
                sql=ModelSql(f"${{{field}}} IN ('{{member.{attribute}}}')", ""),
            )


def _qualified(text: str, explore: LookmlExplore) -> str:
    """Return it with the Explore's own view before each field that names none."""
    return re.sub(r"\$\{(\w+)\}", lambda name: f"${{{explore.base_alias}.{name[1]}}}", text)
