"""Joins that queries use or the data confirms, and nobody has declared."""

from collections import defaultdict
from collections.abc import Iterator

from knowledge.content import DictionaryEntry
from schema_recall.joins.building import is_unique
from schema_recall.joins.graph import identity
from sql_analysis.join import MEASURED, STATED, Cardinality, Evidence, Join, JoinSide
from suggestions.drafting.drafts import (
    Material,
    SeenQuery,
    SuggestedEntry,
    counted,
    evidence_of,
    key_of,
    recurs,
)

MAX_COLUMNS = 16  # as a dictionary entry allows


def draft_joins(material: Material) -> Iterator[SuggestedEntry]:
    """Only where something says which side is the one: an approved join's cardinality is trusted."""
    source = material.catalog.name
    users: defaultdict[frozenset[object], list[SeenQuery]] = defaultdict(list)
    for query in material.queries:
        for each in query.outline.joins:
            sides = (
                JoinSide(source, each.left, each.left_columns),
                JoinSide(source, each.right, each.right_columns),
            )
            users[identity(Join(*sides, Cardinality.UNKNOWN, Evidence.QUERY_LOG))].append(query)
    for join in material.graph.joins:
        queries = users.get(identity(join), [])
        is_measured = join.evidence in MEASURED
        is_to_one = join.cardinality in (Cardinality.MANY_TO_ONE, Cardinality.ONE_TO_ONE)
        if join.evidence in STATED or not is_to_one or not (is_measured or recurs(queries)):
            continue
        if len(join.left.columns) > MAX_COLUMNS:
            continue
        key = f"{join.right.table.name}.{', '.join(join.right.columns)}"
        sentences, cautions = [f"Joined this way in {counted(queries)}."] if queries else [], []
        if is_measured:
            place = "a sample" if join.evidence is Evidence.SAMPLE else "the data"
            sentences.append(f"In {place}, {key} is unique and holds the values that refer to it.")
        elif not is_unique(join.right, material.catalog):
            cautions.append(f"That {key} is unique is a guess from its name.")
        evidence = evidence_of(
            queries, " ".join(sentences), cautions, tables=(join.left.table, join.right.table)
        )
        yield SuggestedEntry("join", _entry(join, material), evidence, evidence.queries)


def _entry(join: Join, material: Material) -> DictionaryEntry:
    near, far = join.left, join.right
    return DictionaryEntry(
        kind="dictionary",
        key=key_of("join", near.table.name, "_".join(near.columns)),
        title=f"Join {near.table.name} to {far.table.name} by {', '.join(near.columns)}"[:200],
        source=near.source,
        topic="join",
        table=material.spelled(near.table),
        join_columns=near.columns,
        to_table=material.spelled(far.table),
        to_columns=far.columns,
        cardinality="one-to-one" if join.cardinality is Cardinality.ONE_TO_ONE else "many-to-one",
    )
