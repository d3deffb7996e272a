"""A cube's dimensions, measures, segments, joins and access policy, in the shared model's terms."""

import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from interchange.formats.cube.schemas import (
    CubeCase,
    CubeDefinition,
    CubeDimension,
    CubeJoin,
    CubeMeasure,
    CubeMember,
    CubeRowFilter,
    CubeWindow,
)
from interchange.formats.semantic.model import ModelField, ModelFilter, ModelJoin, ModelMeasure, ModelSql
from interchange.reading import InexpressibleError
from interchange.unread_properties import may_change_numbers, why_left_out

# `{member}` and `{cube.member}`, or before a dot `{cube}`. An escaped brace is text.
_REFERENCE = re.compile(r"(?<![\\{])\$?\{\s*(\w+)(?:\.(\w+))?\s*\}(?!\})(\.)?")
_ATTRIBUTE = re.compile(r"\{\s*(?:security_?context|user_?attributes)(?:\.\w+)*\.(\w+)\s*\}", re.IGNORECASE)
_AGGREGATES = {
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum": "SUM({})",
    "avg": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "number": "{}",
    "number_agg": "{}",
    "time": "{}",
}
_TYPES = {"time": "TIMESTAMP", "boolean": "BOOLEAN"}
_COMPARISONS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_STAGES = ("group_by", "reduce_by", "add_group_by", "groupBy", "reduceBy", "addGroupBy", "grain", "case")


def sql_of(text: str, cube: CubeDefinition) -> ModelSql:
    def reference(found: re.Match[str]) -> str:
        first, second, dot = found.groups()
        owner = "" if first in ("CUBE", "TABLE", cube.name) else f"{first}."
        if second:
            return f"${{{owner}{second}}}{dot or ''}"
        return f"${{{owner}TABLE}}." if dot else f"${{{first}}}"

    written = _REFERENCE.sub(reference, text)
    # Any other brace holds Python or a join path. With a `$`, it is refused as a name that has no value.
    return ModelSql(re.sub(r"(?<![\\${])\{(?![{%])", "${", written).replace("\\{", "{").replace("\\}", "}"))


def _common(member: CubeMember, where: str) -> dict[str, Any]:
    unread = (name for name, value in (member.model_extra or {}).items() if may_change_numbers(name, value))
    return {
        "name": member.name,
        "where": f"{where}.{member.name}",
        "title": member.title or member.name.replace("_", " ").capitalize(),
        "description": member.description,
        "refusal": next(map(why_left_out, unread), ""),
    }


def dimension(member: CubeDimension, cube: CubeDefinition, where: str, dialect: str) -> ModelField:
    common, text = _common(member, where), _case(member.case, dialect) if member.case else member.sql
    if member.sub_query or member.multi_stage:
        common["refusal"] = "it holds a measure for each row. Define it here as a dimension with {metric}"
    elif not text:
        common["refusal"] = f"a dimension of the type {member.type} has no SQL to read"
    return ModelField(
        **common, sql=sql_of(text, cube), type=_TYPES.get(member.type, ""), is_time=member.type == "time"
    )


def _case(case: CubeCase, dialect: str) -> str:
    def label(value: Any) -> str:
        if isinstance(value, dict):
            return str(value.get("sql"))
        return "NULL" if value is None else exp.Literal.string(value).sql(dialect)

    branches = " ".join(f"WHEN {each.sql} THEN {label(each.label)}" for each in case.when)
    return f"CASE {branches} ELSE {label(case.otherwise.label)} END"


def segment(member: CubeMember, cube: CubeDefinition, where: str) -> ModelField:
    return ModelField(**_common(member, where), sql=sql_of(member.sql, cube), is_segment=True)


def measure(member: CubeMeasure, cube: CubeDefinition, where: str) -> ModelMeasure:
    common = _common(member, where)
    try:
        if member.type not in _AGGREGATES:
            raise InexpressibleError(f"no metric gives the figures of the type {member.type}")
        if not member.sql and member.type != "count":
            raise InexpressibleError("it has no sql")
        common["settings"] = _shift(member, cube) | (
            _window(member.rolling_window) if member.rolling_window else {}
        )
    except InexpressibleError as error:
        common["refusal"] = str(error)
    return ModelMeasure(
        **common,
        dataset=cube.name,
        sql=sql_of(
            _AGGREGATES.get(member.type, "").format(
                f"{member.sql}\n" if "--" in member.sql else member.sql or "*"
            ),
            cube,
        ),
        filters=tuple(sql_of(each.sql, cube) for each in member.filters),
    )


def _window(window: CubeWindow) -> dict[str, Any]:
    period = window.granularity if window.type == "to_date" else window.type.removesuffix("_to_date")
    if period in ("week", "month", "quarter", "year"):
        calendar = {"week_start": 1} if period == "week" else {"fiscal_year_start": 1}
        return {"to_date": period, **({} if period == "month" else calendar)}
    if window.type in ("", "fixed") and window.offset == "end" and not window.leading:
        if window.trailing == "unbounded":
            return {"to_date": "all"}
        if re.fullmatch(r"\d+ (day|week)s?", window.trailing):
            return {"window": window.trailing}
    # Cube counts back from a period's last moment, so "1 month" to 28 February has 29 January in it.
    raise InexpressibleError(
        "only a rolling_window of trailing days or weeks, unbounded or to_date has the same figures here"
    )


def _shift(member: CubeMeasure, cube: CubeDefinition) -> dict[str, Any]:
    stages = [name for name in _STAGES if (member.model_extra or {}).get(name) is not None]
    if stages or (member.multi_stage and member.type != "number"):
        raise InexpressibleError("it is aggregated in several stages")
    if not member.time_shift:
        return {}
    shift, *others = member.time_shift
    times = [each.name for each in cube.dimensions if each.type == "time"]
    is_own_time = len(times) == 1 and shift.time_dimension in ("", times[0], f"{cube.name}.{times[0]}")
    if others or shift.type != "prior" or member.rolling_window or not is_own_time:
        raise InexpressibleError("only one time_shift, to a prior period of the cube's only time, is read")
    return {"offset": shift.interval}


def join(member: CubeJoin, cube: CubeDefinition, where: str) -> ModelJoin:
    is_reversed = member.relationship in ("one_to_many", "has_many")
    is_one_to_one = member.relationship in ("one_to_one", "has_one")
    is_known = is_reversed or is_one_to_one or member.relationship in ("many_to_one", "belongs_to")
    text = sql_of(member.sql, cube).text  # whichever side is the many, {CUBE} is this cube
    return ModelJoin(
        name=member.name,
        where=f"{where}, join {member.name}",
        refusal="" if is_known else f"it is {member.relationship}, and a join must lead to one row",
        many=member.name if is_reversed else cube.name,
        one=cube.name if is_reversed else member.name,
        condition=ModelSql(re.sub(r"\$\{(\w+)\}", lambda name: f"${{{cube.name}.{name[1]}}}", text)),
        is_one_to_one=is_one_to_one,
    )


def policy(cube: CubeDefinition, where: str) -> Iterator[ModelFilter]:
    """Yield its access policy as a row policy: one for everyone, and any others that lift it for a group."""
    if not cube.access_policy:
        return
    common: dict[str, Any] = {"name": cube.name, "where": where, "dataset": cube.name, "scope": "policy"}
    groups = [(each, each.groups or (each.group or each.role,)) for each in cube.access_policy]
    everyones = [each for each, names in groups if "*" in names]
    others = [(each, names) for each, names in groups if "*" not in names]
    try:
        if any(each.member_masking or each.member_level not in ({}, {"includes": "*"}) for each, _ in groups):
            raise InexpressibleError("it hides members from some groups. Mark those columns sensitive")
        if (
            len(everyones) != 1
            or any(each.conditions or not each.row_level.allow_all for each, _ in groups)
            or any(each.row_level.filters for each, _ in others)
        ):
            raise InexpressibleError("it gives each group its own rows, or none. Write it as row policies")
        if tests := [_test(each, cube) for each in everyones[0].row_level.filters]:
            teams = [name for _, names in others for name in names]
            title = f"Who sees which rows of {cube.name}"
            yield ModelFilter(
                **common, title=title, sql=ModelSql(" AND ".join(tests), ""), settings={"except_teams": teams}
            )
    except InexpressibleError as error:
        yield ModelFilter(**common, refusal=str(error))


def _test(row_filter: CubeRowFilter, cube: CubeDefinition) -> str:
    name, operator = row_filter.member.strip("{} ").removeprefix("CUBE."), row_filter.operator
    is_number = any(each.name == name and each.type == "number" for each in cube.dimensions)
    values = []
    for value in row_filter.values:
        if attribute := _ATTRIBUTE.fullmatch(value):
            values.append(f"'{{member.{attribute[1]}}}'")
        elif "{" in value:
            raise InexpressibleError(f"its value {value} is worked out in Python")
        else:
            values.append(
                value if is_number and re.fullmatch(r"-?[\d.]+", value) else exp.Literal.string(value).sql()
            )
    column, listed = f"${{{name}}}", ", ".join(values)
    if operator in ("set", "not_set"):
        return f"{column} IS {'NOT ' if operator == 'set' else ''}NULL"
    if values and operator in ("equals", "in"):
        return f"{column} IN ({listed})"
    if values and operator in ("not_equals", "not_in"):
        return f"({column} NOT IN ({listed}) OR {column} IS NULL)"
    if len(values) == 1 and operator in _COMPARISONS:
        return f"{column} {_COMPARISONS[operator]} {listed}"
    raise InexpressibleError(f"its filter with {operator or 'and/or'} is not read. Write it as a row policy")
