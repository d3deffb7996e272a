"""What putting rules into a query costs beside checking it, and what becomes of the rules.

    python -m benchmarks.governing CATALOGS.jsonl QUERIES.jsonl [--show OUTCOME]

The files are those of `benchmarks.sql_check`. Every table gets a rule on a column that is chosen at random.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from random import Random
from statistics import median

from knowledge.row_rules.reach import Reach
from querying.governing import RowRule, Rulebook, Views, govern, read_query
from schema_recall.catalogs.json_format import parse_catalog
from schema_recall.joins import build_graph
from schema_recall.joins.inference import type_family
from sql_analysis import quote_name, resolve, resolve_expression
from sql_analysis.catalog import Catalog, Table
from sql_check.analysis.keys import Keys
from sql_check.pipeline import Knowledge, analyse
from sql_check.rules.approved import RequiredFilter


def rule_on(table: Table, catalog: Catalog, random: Random) -> RowRule:
    column = random.choice(table.columns)
    name = ".".join(quote_name(each.name, catalog.dialect) for each in (table, column))
    tests = {"text": f"{name} <> 'test'", "number": f"{name} >= 0"}
    condition = resolve_expression(tests.get(type_family(column.type), f"{name} IS NOT NULL"), table, catalog)
    reach = Reach(frozenset([table.full_name]), {table.full_name: table.full_name})
    return RowRule(str(table.full_name), 1, table.name, condition=condition, reach=reach)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("catalogs", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--show", metavar="OUTCOME", help="print the queries that were refused or waived")
    options = parser.parse_args()

    random, sources = Random(0), {}
    for catalog in map(parse_catalog, options.catalogs.read_bytes().splitlines()):
        rules = [rule_on(table, catalog, random) for table in catalog.tables]
        sources[catalog.name] = (
            Views(catalog),
            rules,
            Keys.of(catalog, build_graph(catalog, infer=False).joins),
        )
    outcomes, ratios = Counter[str](), []
    for case in (
        each for each in map(json.loads, options.queries.read_bytes().splitlines()) if each["valid"]
    ):
        views, rules, keys = sources[case["source"]]
        catalog, started = views.catalog, time.process_time()
        found = resolve(case["sql"], catalog)
        looked_for = [
            RequiredFilter(rule.key, rule.severity, catalog, catalog.by_name[name], rule.condition)
            for rule in rules
            for name in rule.tables & found.tables
            if rule.condition
        ]
        analyse(found, Knowledge(catalog, keys, rules=looked_for))
        checked = time.process_time()
        book = Rulebook(views, rules)  # as for each request
        governed = govern(read_query(found, book), book)
        ratios.append((time.process_time() - checked) / (checked - started))
        outcome = "refused" if governed.refusals else "waived" if governed.waived else "applied"
        outcomes[outcome] += 1
        if outcome == options.show:
            waived = (rule.condition.sql for rule in governed.waived if rule.condition)
            print(case["sql"], *(each.message for each in governed.refusals), *waived, sep="\n    ")

    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    print(f"Governing the median query takes {median(ratios):.2f} times as long as checking it")


if __name__ == "__main__":
    main()
