"""The check's findings on a query, with no database."""

from sql_analysis import resolve
from sql_check.pipeline import Knowledge, analyse
from sql_check.rules.metrics import metric_mismatches
from sql_check.work_limit import bounded


def findings_on(sql, catalog, keys, measures=(), **known):
    found = resolve(sql, catalog)
    with bounded():
        mismatches = list(metric_mismatches(found, measures, catalog))
    return [*analyse(found, Knowledge(catalog, keys, **known)), *mismatches]
