"""What Explores say about views: their joins, their always-on filters and their access filters."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from interchange.formats.lookml.schemas import LookmlExplore, LookmlJoin, LookmlView
from interchange.formats.lookml.views import filter_sql, filter_type
from interchange.formats.semantic.model import ModelFilter, ModelJoin, ModelSql
from interchange.reading import InexpressibleError, Skip

_PER_USER = re.compile(r"_user_attributes|_access_filters")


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

    def joins(self) -> Iterator[ModelJoin]:
        for explore in self._explores:
            for join in explore.joins:
                where = f"{join.file}, explore {explore.name}, join {join.name}"
                try:
                    yield ModelJoin(name=join.name, where=where, **self._join(explore, join))
                except InexpressibleError as error:
                    yield ModelJoin(
                        name=join.name, where=where, many=explore.base, one=join.name, refusal=str(error)
                    )

    def _join(self, explore: LookmlExplore, join: LookmlJoin) -> dict[str, Any]:
        datasets, text = self._datasets(explore), join.sql_on or self._on_foreign_key(explore, join)
        if join.relationship == "many_to_many" or join.type == "cross":
            raise InexpressibleError("it is many-to-many, and a join must lead to one row")
        if not text or join.sql_where or join.sql_table_name:
            raise InexpressibleError(
                "only a join with sql_on or foreign_key, and no sql_where or sql_table_name, is read"
            )
        text = _qualified(text, explore)
        others = {name for name in re.findall(r"(\w+)\.", text) if name in datasets} - {join.name}
        if len(others) != 1 or not re.search(rf"\b{re.escape(join.name)}\.", text):
            raise InexpressibleError(f"its sql_on does not join {join.name} to just one other view")
        ends = [datasets[others.pop()], datasets[join.name]]
        many, one = reversed(ends) if join.relationship == "one_to_many" else ends
        if many == one:
            raise InexpressibleError(f"it joins {one} to itself under a name that means several views")
        return {
            "many": many,
            "one": one,
            "condition": ModelSql(text, aliases=datasets),
            "is_one_to_one": join.relationship == "one_to_one",
            "is_inner": join.type == "inner",
        }

    def _on_foreign_key(self, explore: LookmlExplore, join: LookmlJoin) -> str:
        view = self._views.get(join.view or join.name)
        keys = [each.name for each in view.dimensions if each.primary_key == "yes"] if view else []
        if not (join.foreign_key and len(keys) == 1):
            return ""
        return f"${{{join.foreign_key}}} = ${{{join.name}.{keys[0]}}}"

    def _datasets(self, explore: LookmlExplore) -> dict[str, str]:
        named = {alias: alias if alias in self.roles else view for alias, view in explore.views.items()}
        return named | {explore.base_alias: explore.base}

    def filters(self) -> Iterator[ModelFilter]:
        """Yield each filter once, however many Explores have it."""
        stated = [self._always(explore) for explore in self._explores]
        distinct: dict[tuple[str, ...], ModelFilter] = {}
        for explore, always in zip(self._explores, stated, strict=True):
            for each in [
                *self._policies(explore),
                *([self._scoped(always, explore, stated)] if always else []),
            ]:
                identity = (each.dataset, each.scope, each.sql.text, each.refusal and each.where)
                first = distinct.get(identity, each)
                distinct[identity] = replace(first, reaches=tuple({*first.reaches, *each.reaches}))
        names = Counter[tuple[str, str]]()
        for each in distinct.values():
            names[each.scope, each.name] += 1
            count = names[each.scope, each.name]
            yield each if count == 1 else replace(each, name=f"{each.name}_{count}")

    def _always(self, explore: LookmlExplore) -> ModelFilter | None:
        """Return all that it adds to a query that no one has filtered."""
        where, base = f"{explore.file}, explore {explore.name}", self._views.get(explore.base)
        if explore.sql_always_having or explore.conditionally_filter.filter_pairs:
            reason = "its sql_always_having or conditionally_filter depends on the query, and is not read"
            self.skips.append(Skip(f"{where}, conditions", reason, lost_filter="always-on"))
        common: dict[str, Any] = {"name": explore.name, "where": f"{where}, filters", "dataset": explore.base}
        views = {alias: self._views[view] for alias, view in explore.views.items() if view in self._views}
        tests = [] if _PER_USER.search(explore.sql_always_where) else [explore.sql_always_where]
        try:
            if explore.sql_table_name:
                raise InexpressibleError("it reads its view from another table")
            for name, expression in explore.always_filter.filter_pairs:
                qualifier, _, field = name.rpartition(".")
                view = views.get(qualifier or explore.base_alias)
                if (
                    view
                    and expression.strip()
                    and filter_type(view, field) in ("date", "input", "week", "month", "quarter", "year")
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
        if not (tests := list(filter(None, tests))):
            return None
        text = tests[0] if len(tests) == 1 else " AND ".join(f"({test}\n)" for test in tests)
        sql = ModelSql(
            re.sub(rf"\$\{{{re.escape(explore.base_alias)}\.", "${", text), aliases=self._datasets(explore)
        )
        title = f"Rows of the Explore {explore.name}"
        return ModelFilter(**common, scope="segment", title=title, sql=sql)

    def _scoped(
        self, always: ModelFilter, explore: LookmlExplore, stated: Sequence[ModelFilter | None]
    ) -> ModelFilter:
        """Return a rule, which binds every query, only if no Explore shows the table without it."""
        pairs = list(zip(self._explores, stated, strict=True))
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
        if _PER_USER.search(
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
                scope="policy",
                sql=ModelSql(f"${{{field}}} IN ('{{member.{attribute}}}')", ""),
            )


def _qualified(text: str, explore: LookmlExplore) -> str:
    """Return it with the Explore's own view before each field that names none."""
    return re.sub(r"\$\{(\w+)\}", lambda name: f"${{{explore.base_alias}.{name[1]}}}", text)
