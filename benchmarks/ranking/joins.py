"""Hide declared keys, and count how many are inferred: python -m benchmarks.ranking.joins CATALOGS..."""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.ranking.data import read_catalogs
from schema_recall.joins import build_graph
from schema_recall.joins.graph import identity


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="one catalog a line")
    declared, inferred = set(), set()
    for path in parser.parse_args().files:
        for catalog in read_catalogs(path):
            if keys := build_graph(catalog, infer=False).joins:
                tables = tuple(replace(table, primary_key=(), foreign_keys=()) for table in catalog.tables)
                declared.update(map(identity, keys))
                inferred.update(map(identity, build_graph(replace(catalog, tables=tables)).joins))
    found = len(declared & inferred)
    print(f"Found {found / len(declared):.1%} of {len(declared)} declared joins.")
    print(f"{found / len(inferred):.1%} of {len(inferred)} inferred joins are declared ones.")


if __name__ == "__main__":
    main()
