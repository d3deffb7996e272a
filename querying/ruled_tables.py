"""Tells the metric compiler which tables a governed query may see only part of."""

from governance.entries.lookup import Lookup
from knowledge import hooks
from querying.rulebooks import rulebook_for
from schema_recall.queries import source_versions
from sql_analysis.catalog import Catalog, TableName


@hooks.has_rules.implement
def has_rules(lookup: Lookup, catalog: Catalog, table: TableName) -> bool:
    sources = (each for each in source_versions(lookup.actor) if each.name == catalog.name)
    rules = [rule for source in sources for rule in rulebook_for(lookup.actor, source).rules]
    stored = catalog.by_name[table]
    return any(rule.name_for(stored) or stored.kind == "view" for rule in rules)  # rules reach into views
