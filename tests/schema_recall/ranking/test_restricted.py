"""Masking a table's values gives what an index that never had them gives."""

import numpy as np

from schema_recall.catalogs.source_data import without_data
from schema_recall.joins import TableRef
from schema_recall.profiles.values import ValueIndex
from schema_recall.ranking import MergedIndex, SchemaIndex, SourceIndex
from schema_recall.ranking.segment import SegmentBuilder
from schema_recall.usage.counts import Usage
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, Column, Table

STORES = Table(
    "stores", (Column("city", "text", values=("Zanzibar", "North City")), Column("region", "text"))
)
PRODUCTS = Table("products", (Column("origin", "text", values=("North Sea", "Region Nine")),))


def contents(tables, restricted=()):
    """Return all that the ranker can read of an index, by word in place of by number."""
    catalog = Catalog("shop", "duckdb", tables)
    merged = MergedIndex([SourceIndex(catalog, [SegmentBuilder(catalog).build({})], Usage())])
    index = SchemaIndex(merged, ["shop"], restricted=restricted)
    words = [*index.vocabulary.words, ""]
    _, postings = index.postings.of(np.arange(len(words) - 1))
    _, phrases = index.phrases.of(np.arange(len(tables)))
    return (
        index.tables,
        set(index.vocabulary.words_in_use),
        sorted((words[word], table, weight) for word, table, weight in postings.tolist()),
        [(*fields, [words[each] for each in own]) for *fields, own in phrases.tolist()],
    )


def test_the_schema_index():
    masked = contents((STORES, PRODUCTS), [TableRef("shop", STORES.full_name)])
    assert masked == contents((without_data(STORES), PRODUCTS))
    assert "zanzibar" in contents((STORES, PRODUCTS))[1] - masked[1]


def test_the_value_index():
    values = {ColumnName(t.full_name, c.name): c.values for t in (STORES, PRODUCTS) for c in t.columns}
    for tables in ([], [STORES.full_name], [PRODUCTS.full_name], [STORES.full_name, PRODUCTS.full_name]):
        masked = ValueIndex.of(values).only(tables)
        fresh = ValueIndex.of({name: own for name, own in values.items() if name.table in tables})
        assert [list(part) for part in vars(masked).values()] == [list(part) for part in vars(fresh).values()]
