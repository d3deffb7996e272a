"""The queries that test a dictionary's join on the data."""

from dataclasses import replace

from governance.entries.lookup import Lookup
from knowledge.compiler.guards import FaultCount, is_proved, repeated_keys
from knowledge.compiler.joined import JoinedTable
from knowledge.compiler.naming import CteList
from knowledge.compiler.routed import RoutedColumn
from knowledge.compiler.scope import JoinScope
from knowledge.compiling import warehouse_for
from knowledge.content import DictionaryEntry
from knowledge.notes import note_for
from schema_recall.joins import JoinStep
from schema_recall.joins.building import fit_side
from schema_recall.queries import catalog_of


def is_testable(entry: object) -> bool:
    """Return whether it says that each row matches at most one, inside one source."""
    if not (isinstance(entry, DictionaryEntry) and entry.to_table):
        return False
    return (
        not entry.refused
        and entry.cardinality != "many-to-many"
        and entry.to_source in (None, "", entry.source)
    )


def faults_of_join(entry: DictionaryEntry, lookup: Lookup) -> list[FaultCount] | None:
    """Return a count of the keys that match several rows, for each direction that no key proves.

    Return None if the join cannot be tested.
    """
    if not (is_testable(entry) and (source := lookup.source(entry.source or ""))):
        return None
    catalog = catalog_of(source)
    note = note_for(entry, 0, {catalog.name: catalog})
    if not (note and note.join):
        return None
    left, right = (fit_side(side, catalog) for side in (note.join.left, note.join.right))
    if not (left and right):
        return None
    warehouse, faults = warehouse_for(lookup, catalog), []
    forward = JoinStep(replace(note.join, left=left, right=right), left, right)
    for step in (forward, forward.reversed()):
        if step.is_to_one and not is_proved(step, warehouse):
            scope, far = (
                JoinScope(warehouse, catalog.by_name[step.start.table], ()),
                catalog.by_name[step.end.table],
            )
            scope.read(RoutedColumn((step,), far.columns[0], far))
            [joined] = JoinedTable.all_in(select := scope.select())
            faults.append(
                FaultCount(repeated_keys(select, joined, warehouse), warehouse, CteList(catalog.find))
            )
    return faults
