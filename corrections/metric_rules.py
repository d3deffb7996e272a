"""Hold a metric's SQL to the approved rules that an agent's SQL is held to."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from corrections.in_force import InForce, in_force_on
from corrections.rules import rule_of
from governance.entries.lookup import Lookup
from knowledge import hooks
from sql_analysis import Resolution, resolve
from sql_analysis.catalog import Catalog
from sql_check.findings import Finding
from sql_check.rules.approved import Rule
from sql_check.rules.dictionary import against_notes
from sql_check.work_limit import TooComplexError, bounded

_ENFORCED_ELSEWHERE = ("sensitive-column", "required-filter")

# An import inspects thousands of metrics under the same rules.
_known: WeakKeyDictionary[Lookup, dict[str, tuple[InForce, list[Rule]]]] = WeakKeyDictionary()


@hooks.broken_rules.implement
def broken_rules(lookup: Lookup, catalog: Catalog, sql: str) -> list[str]:
    in_force, rules = _rules_on(lookup, catalog)
    if not (rules or in_force.notes.in_source(catalog.name)):
        return []
    try:
        with bounded():
            findings = list(_findings(resolve(sql, catalog), in_force, rules, catalog))
    except TooComplexError:
        return ["Its SQL is too complex to be checked against the approved rules."]
    return [f"{each.message} See {each.key}." for each in findings if each.rule not in _ENFORCED_ELSEWHERE]


def _findings(found: Resolution, in_force: InForce, rules: list[Rule], catalog: Catalog) -> Iterator[Finding]:
    yield from against_notes(found, in_force.notes.read_by(catalog.name, found), catalog)
    for rule in rules:
        if rule.table.full_name in found.tables and not rule.is_applied:
            yield from rule.breaches(found)


def _rules_on(lookup: Lookup, catalog: Catalog) -> tuple[InForce, list[Rule]]:
    known = _known.setdefault(lookup, {})
    if catalog.name not in known:
        source = lookup.source(catalog.name)
        in_force = in_force_on(lookup.actor, source.id, catalog.by_name) if source else InForce()
        rules = [rule for content, _ in in_force.corrections if (rule := rule_of(content, catalog))]
        known[catalog.name] = in_force, rules
    return known[catalog.name]
