"""How often the SQL check agrees with a database, what it warns of, and what it costs beside parsing.

    python -m benchmarks.sql_check CATALOGS.jsonl QUERIES.jsonl [--show RULE]

Each line of the first file is a catalog. Each line of the second has `source`, `sql` and `valid`, which
says whether the database accepted the query.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from statistics import median

import sqlglot

from schema_recall.catalogs.json_format import parse_catalog
from schema_recall.joins import build_graph
from sql_analysis import resolve
from sql_check.analysis.keys import Keys
from sql_check.pipeline import Knowledge, analyse
from sql_check.runnable import refusals_to_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("catalogs", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--show", metavar="RULE", help="print the valid queries that get this warning")
    options = parser.parse_args()

    catalogs = map(parse_catalog, options.catalogs.read_bytes().splitlines())
    sources = {c.name: Knowledge(c, Keys.of(c, build_graph(c, [], infer=False).joins)) for c in catalogs}
    passed, warned, ratios = Counter[tuple[bool, bool]](), Counter[str](), []
    refused, with_warnings = Counter[str](), 0
    for case in map(json.loads, options.queries.read_bytes().splitlines()):
        known, started = sources[case["source"]], time.process_time()
        found = resolve(case["sql"], known.catalog)
        findings = [] if found.errors else analyse(found, known)
        checked = time.process_time()
        is_ok = not found.errors and all(finding.severity != "error" for finding in findings)
        passed[case["valid"], is_ok] += 1
        if case["valid"] and not found.errors:
            sqlglot.parse(case["sql"], read=known.catalog.dialect)
            ratios.append((checked - started) / (time.process_time() - checked))
            warned.update({finding.rule for finding in findings})
            with_warnings += bool(findings)
            refusals = refusals_to_run(found, known.catalog)
            refused.update({finding.rule for finding in refusals})
            for finding in (finding for finding in (*findings, *refusals) if finding.rule == options.show):
                print(f"{case['sql']}\n    {finding.message}")

    for valid, verb in ((True, "valid queries passed"), (False, "broken queries caught")):
        print(f"{passed[valid, valid]} of {passed[valid, True] + passed[valid, False]} {verb}")
    print(f"{with_warnings} valid queries had a warning")
    for rule, count in warned.most_common():
        print(f"{count} valid queries warned of {rule}")
    for rule, count in refused.most_common():
        print(f"{count} valid queries passed, but would not be run: {rule}")
    print(f"The median check takes {median(ratios):.1f} times as long as parsing alone")


if __name__ == "__main__":
    main()
