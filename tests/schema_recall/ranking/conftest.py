from collections import namedtuple
from functools import cache

import pytest

from matching.embedders import load_embedder
from schema_recall.ranking import (
    MergedIndex,
    SchemaIndex,
    SegmentBuilder,
    SourceIndex,
    dictionary_texts,
    rank_tables,
)
from schema_recall.usage.counts import Usage
from tests.schema_recall.ranking.questions import read_question


@cache
def _vector(text):
    return load_embedder().embed([text])[0]


Indexed = namedtuple("Indexed", "index notes")


class Ranker:
    """Indexes catalogs and asks about them, with the real embedder or with none."""

    def __init__(self, embedder):
        self.embedder = embedder

    def index(self, catalog, notes=(), usage=None, joins=(), built_from=None):
        builder = SegmentBuilder(catalog, usage or Usage(), joins, built_from)
        segment = builder.build(self._vectors(builder.texts))
        return Indexed(SourceIndex(catalog, [segment], usage or Usage(), joins), notes)

    def rank(self, question, *sources, limit=5, hidden=(), terms=(), **options):
        catalogs = [each.index.catalog for each in sources]
        notes = [note for each in sources for note in each.notes]
        joins = [
            join for each in sources for join in each.index.joins_with(()).graph.joins if join.crosses_sources
        ]
        merged = MergedIndex([each.index for each in (*sources, *hidden)])
        vectors = self._vectors(dictionary_texts(notes, catalogs))
        schema = SchemaIndex(merged, [each.name for each in catalogs], notes, joins, vectors)
        return rank_tables(read_question(question, self.embedder, terms), schema, limit, **options)

    def _vectors(self, texts):
        return {text: _vector(text) for text in texts} if self.embedder else {}

    def names(self, question, *sources, **options):
        return [str(ranked.table.full_name) for ranked in self.rank(question, *sources, **options).tables]


@pytest.fixture(params=["vectors", "words"])
def ranker(request):
    return Ranker(load_embedder() if request.param == "vectors" else None)


@pytest.fixture
def semantic_ranker():
    return Ranker(load_embedder())
