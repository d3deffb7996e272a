"""Every check that needs only a query and what is known about its source."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from knowledge.notes import Note
from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog
from sql_check.analysis.keys import Keys
from sql_check.findings import Finding
from sql_check.rules.approved import Rule
from sql_check.rules.dictionary import against_notes, sensitive_columns
from sql_check.rules.fan_out import fan_outs
from sql_check.rules.grouping import ungrouped_columns
from sql_check.rules.joins import contradicted_keys, incomplete_joins, unapproved_joins, unconditioned_joins
from sql_check.rules.nulls import HasNulls, null_comparisons, nullable_exclusions, nullable_joins
from sql_check.rules.table_functions import unknown_table_functions
from sql_check.rules.values import unknown_values, value_variants
from sql_check.work_limit import TooComplexError, bounded


@dataclass(frozen=True)
class Knowledge:
    catalog: Catalog
    keys: Keys
    notes: Sequence[Note] = ()  # on the tables that the query reads
    rules: Sequence[Rule] = ()
    has_nulls: HasNulls = lambda column: None
    protected: Collection[ColumnName] = ()  # all that marks cover, whether or not a note names it


def analyse(found: Resolution, known: Knowledge, *, compiled: bool = False) -> list[Finding]:
    findings = [Finding.of(problem) for problem in found.problems]
    try:
        with bounded():
            findings += _against_knowledge(found, known)
            findings += () if compiled else _structure(found, known)
    except TooComplexError:
        # Giving up must not let a query past a rule that only the check enforces.
        is_strict = any(rule.severity == "error" and not rule.is_applied for rule in known.rules)
        message = "The names resolve, but the query is too complex to check in full. Simplify it or split it."
        findings.append(Finding("too-complex", message, severity="error" if is_strict else "warning"))
    return list(dict.fromkeys(findings))


def _against_knowledge(found: Resolution, known: Knowledge) -> Iterator[Finding]:
    for rule in known.rules:
        yield from rule.breaches(found)
    yield from against_notes(found, known.notes, known.catalog)
    secret = sensitive_columns(known.notes, known.catalog) | {
        name
        for name in found.columns
        if name in known.protected or ColumnName(name.table, "") in known.protected
    }
    yield from unknown_values(found, known.catalog, secret)
    yield from value_variants(found, known.catalog, secret)


def _structure(found: Resolution, known: Knowledge) -> Iterator[Finding]:
    yield from unconditioned_joins(found, known.keys)
    yield from incomplete_joins(found, known.keys)
    yield from contradicted_keys(found, known.keys)
    yield from unapproved_joins(found, known.keys)
    yield from fan_outs(found, known.keys)
    yield from null_comparisons(found)
    yield from nullable_exclusions(found, known.catalog, known.has_nulls)
    yield from nullable_joins(found, known.keys, known.catalog, known.has_nulls)
    yield from ungrouped_columns(found)
    yield from unknown_table_functions(found)
