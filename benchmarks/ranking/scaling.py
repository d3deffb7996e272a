"""How the ranker's time and memory grow: python -m benchmarks.ranking.scaling DATA [--scales 1 10 50]

At scale N there are N copies of every source, under names of their own. A copy borrows its original's table
vectors. Times are this process's CPU time, without embedding, and the scales take turns on each question.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.ranking.data import CachedEmbedder, read_cases, read_rows
from benchmarks.speed import copy_of_catalog, prefix
from matching.embedders import Vectors
from schema_recall.catalog import Catalog
from schema_recall.catalog_format import parse_catalog
from schema_recall.joins import build_graph
from schema_recall.ranking import (
    SchemaIndex,
    combine,
    index_source,
    rank_tables,
    read_question,
    texts_to_embed,
)
from schema_recall.ranking.phrases import table_text

QUESTIONS = 300


def copies(data: Path, scale: int, embedder: CachedEmbedder) -> Iterator[tuple[Catalog, dict[str, Vectors]]]:
    for row in read_rows(data / "catalogs/bird.jsonl"):
        original = parse_catalog(row)
        own = embedder.vectors_for(original)
        for number in range(scale):
            copy = parse_catalog(copy_of_catalog(row, prefix(number)))
            vectors = own | {
                table_text(copy.name, table): own[table_text(original.name, like)]
                for table, like in zip(copy.tables, original.tables, strict=True)
            }
            new = [text for text in texts_to_embed(copy) if text not in vectors]
            yield copy, vectors | dict(zip(new, embedder.embed(new), strict=True))


def timed_index(data: Path, scale: int, embedder: CachedEmbedder) -> SchemaIndex:
    sources, indexing = [], 0.0
    for catalog, vectors in copies(data, scale, embedder):
        started = time.process_time()
        sources.append(index_source(catalog, build_graph(catalog), vectors))
        indexing += time.process_time() - started
    started = time.process_time()
    index = combine(sources)
    combining = time.process_time() - started
    megabytes = (index.nbytes + sum(source.nbytes for source in sources)) / 2**20
    print(f"{len(index.tables)} tables: index {indexing:.1f}s, combine {combining:.2f}s, {megabytes:.0f} MB")
    return index


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with catalogs/ and questions/")
    parser.add_argument(
        "--scales", type=int, nargs="+", default=[1, 10, 50], choices=range(1, 51), metavar="N"
    )
    options = parser.parse_args()
    embedder = CachedEmbedder()
    times: dict[SchemaIndex, list[float]] = {
        timed_index(options.data, scale, embedder): [] for scale in options.scales
    }
    cases = read_cases(options.data / "questions/bird.jsonl")
    for case in cases[:: len(cases) // QUESTIONS]:
        question = read_question(case.question, embedder)
        for index, taken in times.items():
            started = time.process_time()
            rank_tables(question, index, 5)
            taken.append(1000 * (time.process_time() - started))
    for index, taken in times.items():
        median, slow = np.quantile(taken, [0.5, 0.95])
        print(f"{len(index.tables)} tables: p50 {median:.1f} ms, p95 {slow:.1f} ms")


if __name__ == "__main__":
    main()
