"""Which of a metric's figures depend on the workspace's calendar."""

from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from governance.queries.calendar import CALENDAR_SETTINGS
from knowledge.compiler.fragments import parse_fragment
from knowledge.compiler.local_days import takes_time_apart
from knowledge.content import Metric
from schema_recall.references.fields import Inspector

# Retention follows cohorts period by period, so it uses the periods of its span as `to_date` does.
_PERIOD_FIELDS = ("to_date", "offset_to", "retention")
_GRAINS = {"week_start": ("week",), "fiscal_year_start": ("quarter", "year")}


def calendar_use(metric: Metric, lookup: Lookup) -> dict[str, str]:
    """What a change would do to it, for each setting that it depends on."""
    effects = {}
    for setting in CALENDAR_SETTINGS:
        paths = list(_dated_paths((metric,), setting, lookup))
        if setting == "time_zone":
            if any(_converts_time(path[-1], lookup) for path in paths) or _reads_local_days(metric, lookup):
                effects[setting] = "the day on which each row counts"
        elif paths:
            grains = _GRAINS[setting]
            periods = " ".join(
                str(getattr(m, name)) for path in paths for m in path for name in _PERIOD_FIELDS
            )
            is_built_in = any(grain in periods for grain in grains)
            effects[setting] = "its value" if is_built_in else f"its figures by {' and by '.join(grains)}"
    return effects


def _dated_paths(path: tuple[Metric, ...], setting: str, lookup: Lookup) -> Iterator[tuple[Metric, ...]]:
    """Each way down to a time column on which no metric has its own value for the setting."""
    if getattr(path[-1], setting):
        return
    if path[-1].time_column:
        yield path
    for key in path[-1].builds_on:
        if isinstance(part := lookup.entry(key), Metric) and all(key != above.key for above in path):
            yield from _dated_paths((*path, part), setting, lookup)


def _reads_local_days(metric: Metric, lookup: Lookup) -> bool:
    """Return whether its own SQL takes a day, a month or the like from a time."""
    source = lookup.source(metric.source or "")
    texts = filter(None, (metric.expression, *metric.filters, *metric.joins))
    with suppress(InvalidError):
        dialect = source.dialect if source else ""
        takes_days = any(takes_time_apart(parse_fragment(text, dialect), dialect) for text in texts)
        return takes_days and not (metric.time_zone or metric.local_time)
    return False


def _converts_time(metric: Metric, lookup: Lookup) -> bool:
    """Dates and local times are never shifted. Any other column or expression may be."""
    inspector = Inspector(metric.source, lookup)
    table = inspector.table("table", metric.table)
    column = table.column(metric.time_column or "") if table else None
    if not (column and inspector.catalog):
        return True
    try:
        stored = exp.DataType.build(column.type, dialect=inspector.catalog.dialect)
    except SqlglotError:
        return True
    is_zoned = stored.is_type(exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPLTZ)
    return not stored.is_type(exp.DType.DATE, exp.DType.DATE32) and (is_zoned or not metric.local_time)
