"""Some tables of one source as arrays. A job builds a segment and stores it; it holds no reviewed text."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np

from matching.spelling import name_words
from schema_recall.joins import JoinGraph, build_graph
from schema_recall.joins.families import Family, find_families, heads_of_members, years_in
from schema_recall.joins.inference import Inference, infer_joins, type_family
from schema_recall.joins.respelling import respell
from schema_recall.ranking.arrays import Floats, PackedVectors, Records
from schema_recall.ranking.copies import find_copies, joins_to_originals
from schema_recall.ranking.kinship import KINSHIP, kinship_of
from schema_recall.ranking.layers import find_upstream, guess_lineage, view_lineage
from schema_recall.ranking.phrases import Phrase, phrases_of, roles_of
from schema_recall.ranking.postings import PHRASE, phrase_record, postings_of
from schema_recall.ranking.table_use import TableUse
from schema_recall.ranking.texts import column_text, table_text
from schema_recall.usage.counts import Usage
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.join import Cardinality, Join

TABLE = np.dtype(
    [
        ("use", "f4"),  # the logarithm of its use, over that of the source's average table
        ("width", "f4"),  # how many columns and fields it has
        ("is_summary", "?"),  # a view that groups rows
        ("is_copy", "?"),  # an archive or backup of another table
        ("is_upstream", "?"),  # a raw or staging table that a mart repeats
        ("kinship", KINSHIP),
        ("years", "i2", 2),  # the first and last that its name or its shards' names have, or 0
        ("fingerprint", "u8"),  # of the names and values that its other records point at
    ]
)
COLUMN = np.dtype(
    [
        ("table", "i4"),
        ("position", "i4"),
        ("vector", "i4"),
        ("use", "f4"),  # the share of its table's queries that use it
        ("is_primary", "?"),
        ("is_time", "?"),
        ("is_label", "?"),  # what people call a row by
    ]
)

MOST_COLUMNS_EMBEDDED = 2_000  # of a source; the rest get the mean of their names' words
_NO_USAGE = Usage()
_GROUPS = re.compile(r"\bgroup\s+by\b", re.IGNORECASE)
_LABELS = frozenset({"name", "title", "surname", "forename", "label"})


@dataclass(frozen=True)
class Contents:
    """The part of a segment that is not arrays."""

    names: tuple[TableName, ...]  # one for each family
    families: tuple[tuple[TableName, Family], ...]
    copies: tuple[tuple[TableName, TableName], ...]  # each copy's original, and each raw table's mart
    words: tuple[str, ...]
    inference: Inference


@dataclass(frozen=True, eq=False)
class IndexSegment:
    """Tables, words and column vectors are numbered from 0."""

    contents: Contents
    facts: Records
    columns: Records
    phrases: Records
    postings: Records
    word_vectors: PackedVectors
    table_vectors: PackedVectors
    column_vectors: PackedVectors
    outdated: frozenset[TableName] = frozenset()  # gone or changed since it was built

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in vars(self).values())

    def without_vectors(self) -> "IndexSegment":
        blank = {
            name: PackedVectors.of([None] * len(part.scales))
            for name, part in vars(self).items()
            if isinstance(part, PackedVectors)
        }
        return replace(self, **blank)  # type: ignore[arg-type]

    def checked_against(self, catalog: Catalog) -> "IndexSegment":
        """For serving another version of the catalog than the one that it was built from."""
        built = zip(self.contents.names, self.facts["fingerprint"].tolist(), strict=True)
        then, now = dict(self.contents.families), find_families(catalog)
        members = heads_of_members(now)
        outdated = (
            name
            for name, fingerprint in built
            if name not in catalog.by_name
            or name in members
            or then.get(name) != now.get(name)
            or _fingerprint(catalog.by_name[name]) != fingerprint
        )
        return replace(self, outdated=frozenset(outdated))

    def without_inference(self) -> "IndexSegment":
        return replace(self, contents=replace(self.contents, inference=Inference()))

    def lacking(self, catalog: Catalog) -> Catalog:
        """The part of the catalog that it does not stand for."""
        held = set(self.contents.names) - self.outdated
        held.update(*(family.members for head, family in self.contents.families if head in held))
        return replace(catalog, tables=tuple(each for each in catalog.tables if each.full_name not in held))


class SegmentBuilder:
    """Does all the work that needs no vectors, and then says which texts need one."""

    def __init__(
        self,
        catalog: Catalog,
        usage: Usage = _NO_USAGE,
        joins: Sequence[Join] = (),
        built_from: Mapping[TableName, Sequence[TableName]] | None = None,
    ) -> None:
        families = find_families(catalog)
        heads = heads_of_members(families)
        tables = [table for name, table in sorted(catalog.by_name.items()) if name not in heads]
        numbers = {table.full_name: number for number, table in enumerate(tables)}
        use = TableUse(usage, numbers | {member: numbers[head] for member, head in heads.items()})
        respelled = respell(tables)
        plain = [respelled[table.full_name] for table in tables]
        lineage = guess_lineage(tables) | view_lineage(tables, catalog)
        lineage |= {name: list(each) for name, each in (built_from or {}).items() if each}
        upstream = find_upstream(tables, lineage)
        copies = find_copies(respelled, {name: use.tables[number] for name, number in numbers.items()})
        copies = {name: original for name, original in copies.items() if original not in upstream}
        inference = infer_joins(catalog, respelled)
        inference = replace(inference, joins=(*inference.joins, *joins_to_originals(inference.joins, copies)))

        words: dict[str, int] = {}
        self._table_texts = [table_text(catalog.name, table) for table in plain]
        self._column_texts: dict[str, tuple[int, str]] = {}  # with the number of its vector, and its name
        self._facts = np.fromiter(
            _facts(tables, plain, families, (copies, upstream.keys() - copies), use), TABLE
        )
        self._columns = np.fromiter(_columns(tables, plain, use, self._column_texts), COLUMN)
        graph = build_graph(catalog, joins, inference)
        self._phrases = np.fromiter(_phrases(tables, respelled, graph, use, words), PHRASE)
        self._postings = postings_of(self._phrases, self._facts["width"])
        self._contents = Contents(
            tuple(numbers),
            tuple(families.items()),
            tuple((upstream | copies).items()),
            tuple(words),
            inference,
        )

    @property
    def texts(self) -> list[str]:
        """Where a source has too many columns, those of its most used and narrowest tables."""
        of_table = self._facts[self._columns["table"]]
        numbers = self._columns["vector"][np.lexsort((of_table["width"], -of_table["use"]))]
        texts = list(self._column_texts)
        columns = [texts[number] for number in dict.fromkeys(numbers.tolist())][:MOST_COLUMNS_EMBEDDED]
        words = [word for word in self._contents.words if not word.isdigit()]
        return list(dict.fromkeys((*self._table_texts, *words, *columns)))

    def build(self, vectors: Mapping[str, Floats]) -> IndexSegment:
        """`vectors` has those of `texts`, or some of them, or none."""
        of_columns = [
            vectors[text] if text in vectors else _mean_of_words(name, vectors)
            for text, (_, name) in self._column_texts.items()
        ]
        return IndexSegment(
            self._contents,
            self._facts,
            self._columns,
            self._phrases,
            self._postings,
            word_vectors=PackedVectors.of([vectors.get(word) for word in self._contents.words]),
            table_vectors=PackedVectors.of([vectors.get(text) for text in self._table_texts]),
            column_vectors=PackedVectors.of(of_columns),
        )


def _mean_of_words(name: str, vectors: Mapping[str, Floats]) -> Floats | None:
    if not (known := [vectors[word] for word in name_words(name) if word in vectors]):
        return None
    total: Floats = np.sum(known, axis=0)
    total /= np.linalg.norm(total)
    return total


def _fingerprint(table: Table) -> int:
    text = "\0".join([part for each in table.columns_and_fields for part in (each.name, *each.values, "")])
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def _facts(
    tables: Sequence[Table],
    plain: Sequence[Table],
    families: Mapping[TableName, Family],
    lesser: tuple[Container[TableName], Container[TableName]],
    use: TableUse,
) -> Iterator[tuple[object, ...]]:
    average = use.tables.total() / max(1, len(tables))
    for number, table in enumerate(tables):
        relative_use = math.log((use.tables[number] + 1) / (average + 1))
        is_summary = _GROUPS.search(table.definition) is not None
        family = families.get(table.full_name)
        years = years_in(family.members if family else [table.full_name]) or [0]
        yield (
            min(max(relative_use, -3), 3),
            len(table.columns_and_fields),
            is_summary,
            *(table.full_name in names for names in lesser),
            kinship_of(plain[number].name),
            (years[0], years[-1]),
            _fingerprint(table),
        )


def _columns(
    tables: Sequence[Table], plain: Sequence[Table], use: TableUse, texts: dict[str, tuple[int, str]]
) -> Iterator[tuple[object, ...]]:
    for number, table in enumerate(tables):
        columns = zip(table.columns_and_fields, plain[number].columns_and_fields, strict=True)
        for position, (column, respelled) in enumerate(columns):
            yield (
                number,
                position,
                texts.setdefault(column_text(respelled), (len(texts), respelled.name))[0],
                use.share(number, column.name),
                column.name in table.primary_key,
                type_family(column.type) == "time",
                not _LABELS.isdisjoint(name_words(respelled.name)[-1:]),
            )


def _phrases(
    tables: Sequence[Table],
    respelled: Mapping[TableName, Table],
    graph: JoinGraph,
    use: TableUse,
    words: dict[str, int],
) -> Iterator[tuple[object, ...]]:
    keys: defaultdict[TableName, set[str]] = defaultdict(set)
    for join in graph.joins:
        keys[join.left.table].update(join.left.columns)
    plain_names = {
        (table.full_name, column.name): plain.name
        for table in tables
        for column, plain in zip(table.columns, respelled[table.full_name].columns, strict=True)
        if plain is not column
    }
    roles = roles_in(graph.joins, plain_names)
    for number, table in enumerate(tables):
        name, columns = table.full_name, table.columns_and_fields
        own = phrases_of(graph.source, table, respelled[name], keys[name])
        for phrase in (*own, *roles.get(name, ())):
            share = use.share(number, columns[phrase.column].name) if phrase.column >= 0 else 0.0
            yield phrase_record(
                number, phrase, [words.setdefault(w, len(words)) for w in phrase.words], share
            )


def roles_in(
    joins: Sequence[Join], plain_names: Mapping[tuple[TableName, str], str] | None = None
) -> dict[TableName, list[Phrase]]:
    """Return what keys call each table that they refer to."""
    referring: defaultdict[TableName, list[str]] = defaultdict(list)
    for join in joins:
        refers = join.cardinality is Cardinality.MANY_TO_ONE and not join.crosses_sources
        if refers and join.left.columns != join.right.columns:
            referring[join.right.table] += [
                (plain_names or {}).get((join.left.table, name), name) for name in join.left.columns
            ]
    return {table: roles_of(table.name, keys) for table, keys in referring.items()}
