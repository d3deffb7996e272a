"""Tables that look replaced by another, or dead."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import permutations

from knowledge.content import DictionaryEntry
from schema_recall.profiles.statistics import LONG_PAST
from sql_analysis.catalog import Table
from sql_analysis.markdown import code_span
from suggestions.drafting.drafts import Material, SuggestedEntry, evidence_of, key_of, times

MIN_RUNS = 5  # of the newer table
LEFT_BEHIND = 0.1  # the older one has at most this share of its queries
MAX_VERSIONS = 6
DEAD_AFTER = timedelta(days=365)

_OLD = r"old|legacy|bak|backup|bkp|deprecated|obsolete|copy"
_VERSIONED = re.compile(
    rf"(?:(?P<before>{_OLD})_)?(?P<name>.+?)(?:_(?:(?P<after>{_OLD})|v(?P<number>\d{{1,3}})|(?P<new>new)))?"
)


def draft_old_tables(material: Material) -> Iterator[SuggestedEntry]:
    """A replaced table comes first, so that it is not also suggested as dead."""
    yield from _replaced_tables(material)
    yield from _dead_tables(material)


def _replaced_tables(material: Material) -> Iterator[SuggestedEntry]:
    versions: defaultdict[tuple[str, str, str], list[tuple[int, Table]]] = defaultdict(list)
    for table in material.catalog.tables:
        if not table.partition_of and (parts := _VERSIONED.fullmatch(table.name.casefold())):
            age = (
                0
                if parts["before"] or parts["after"]
                else 1000
                if parts["new"]
                else int(parts["number"] or 1)
            )
            versions[table.database, table.schema, parts["name"]].append((age, table))
    for family in (each for each in versions.values() if 1 < len(each) <= MAX_VERSIONS):
        newest_last = sorted(family, key=lambda pair: pair[0])
        drafts = {
            old.full_name: draft
            for (old_age, old), (new_age, new) in permutations(newest_last, 2)
            if old_age < new_age and (draft := _replaced(old, new, material))
        }
        yield from drafts.values()


def _replaced(old: Table, new: Table, material: Material) -> SuggestedEntry | None:
    ours, theirs = ({column.name.casefold() for column in table.columns} for table in (old, new))
    before, after = (material.readers.get(table.full_name, []) for table in (old, new))
    signs = []
    if times(after) >= MIN_RUNS and times(before) <= LEFT_BEHIND * times(after):
        signs.append(f"{times(after):,} queries read {new.name}, and {times(before):,} read {old.name}.")
    ended, going = (material.profile.by_name.get(table.full_name) for table in (old, new))
    if ended and going and ended.latest and going.latest and ended.latest + LONG_PAST < going.latest:
        signs.append(f"{old.name} has no rows after {ended.latest}{ended.hedge}, and {new.name} has.")
    if len(ours & theirs) * 2 < len(ours) or not signs:
        return None
    summary = " ".join((f"{new.name} has {len(ours & theirs)} of its {len(ours)} columns.", *signs))
    spelled, successor = material.spelled(old.full_name), material.spelled(new.full_name)
    entry = DictionaryEntry(
        kind="dictionary",
        key=key_of("table", old.name),
        title=f"{old.name} is replaced by {new.name}"[:200],
        body=f"Query {code_span(successor)} in place of {code_span(spelled)}.",
        source=material.catalog.name,
        topic="table",
        table=spelled,
        deprecated=True,
        replaced_by=successor,
    )
    evidence = evidence_of(before, summary, tables=(old.full_name, new.full_name))
    return SuggestedEntry("old-table", entry, evidence, times(before))


def _dead_tables(material: Material) -> Iterator[SuggestedEntry]:
    """A table that others refer to, such as a list of countries, needs no new rows to be in use."""
    newest = max(
        filter(None, (each.latest for each in material.profile.tables if not each.ended)), default=None
    )
    referred_to = {join.right.table for join in material.graph.joins}
    for each in material.profile.tables:
        is_used = each.table in material.readers or each.table in referred_to
        if is_used or each.table not in material.catalog.by_name or not (newest and each.latest):
            continue
        if each.ended and each.latest + DEAD_AFTER < newest:
            spelled = material.spelled(each.table)
            entry = DictionaryEntry(
                kind="dictionary",
                key=key_of("table", each.table.name),
                title=f"{each.table.name} is no longer filled"[:200],
                body=f"{code_span(spelled)} has no rows after {each.latest}.",
                source=material.catalog.name,
                topic="table",
                table=spelled,
                deprecated=True,
            )
            summary = (
                f"It has no rows after {each.latest}{each.hedge}, while others do. No known query reads it."
            )
            yield SuggestedEntry("old-table", entry, evidence_of([], summary, tables=[each.table]), 0)
