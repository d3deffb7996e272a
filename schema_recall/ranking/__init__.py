"""Which tables and columns a question needs. `docs/ranking.md` has the method."""

from schema_recall.joins import TableRef
from schema_recall.joins.families import Family
from schema_recall.ranking.merged_index import MergedIndex
from schema_recall.ranking.phrases import DictionaryText
from schema_recall.ranking.question import Question, read_words, text_to_embed
from schema_recall.ranking.rank import rank_tables
from schema_recall.ranking.results import RankedColumn, RankedTable, Ranking
from schema_recall.ranking.schema_index import SchemaIndex, dictionary_texts
from schema_recall.ranking.segment import IndexSegment, SegmentBuilder
from schema_recall.ranking.shortlist import search_tables
from schema_recall.ranking.source_index import SourceIndex
from schema_recall.ranking.votes import Vote

__all__ = [
    "DictionaryText",
    "Family",
    "IndexSegment",
    "MergedIndex",
    "Question",
    "RankedColumn",
    "RankedTable",
    "Ranking",
    "SchemaIndex",
    "SegmentBuilder",
    "SourceIndex",
    "TableRef",
    "Vote",
    "dictionary_texts",
    "rank_tables",
    "read_words",
    "search_tables",
    "text_to_embed",
]
