"""What a context says of a family of tables: which members exist, and how to query them."""

from collections.abc import Iterator, Sequence

from schema_recall.joins.families import Family, years_in
from sql_analysis import quote_table
from sql_analysis.catalog import TableName
from sql_analysis.dialects import rules_of

_ALL_NAMED = 4  # of more members, only the first and last are named


def family_remarks(
    family: Family, head: TableName, dialect: str, asked_years: Sequence[int]
) -> Iterator[str]:
    members = family.members
    yield f"stands for {len(members)} tables, {_named(members)}"
    if head not in members:
        yield "query this table, not its partitions"
        return
    if years := years_in(members):
        if gaps := sorted(set(range(years[0], years[-1])) - set(years)):
            listed = ", ".join(map(str, gaps)) if len(gaps) <= _ALL_NAMED else f"{len(gaps)} of those years"
            yield f"none for {listed}"
        if asked_years:
            first, last = asked_years[0], asked_years[-1]
            wanted = [name for name in members if any(first <= year <= last for year in years_in([name]))]
            period = str(first) if first == last else f"{first} to {last}"
            yield f"for {period}: {_named(wanted) or 'none'}"
    yield _how_to_query(family, head, dialect)


def _named(members: Sequence[TableName]) -> str:
    if len(members) > _ALL_NAMED:
        return f"{members[0].name} to {members[-1].name}"
    return ", ".join(member.name for member in members)


def _how_to_query(family: Family, head: TableName, dialect: str) -> str:
    prefix, _, rest = family.pattern.partition("*")
    if not rules_of(dialect).has_wildcard_tables or rest or not prefix:  # a wildcard can only end a name
        return "combine those you need with UNION ALL"
    first, last = (name.name[len(prefix) :] for name in (family.members[0], family.members[-1]))
    wildcard = quote_table(head._replace(name=f"{prefix}*"), dialect)
    return f"query several as {wildcard}, with _TABLE_SUFFIX from {first!r} to {last!r}"
