"""Imported metrics give dbt's numbers. The expected figures are MetricFlow 0.214's, on the same rows."""

import json

import duckdb
import pytest

from governance.access import acting
from knowledge.compiler import MetricRequest
from knowledge.queries import compile_metrics
from tests.interchange.helpers import bring, drafted, outcomes, read
from tests.knowledge.engine import in_order

DDL = """
CREATE TABLE sales (id INT, shopper INT, plan INT, sold_on DATE, amount INT, channel TEXT);
CREATE TABLE shoppers (id INT, sold_on DATE, country TEXT);
CREATE TABLE plans (id INT, tier TEXT, valid_from DATE, valid_to DATE);
"""
ROWS = """
INSERT INTO sales VALUES
    (1, 1, 1, '2024-01-10', 100, 'web'), (2, 1, 1, '2024-01-12', 20, 'app'),
    (3, 2, 1, '2024-01-31', 3, 'web'), (4, 2, 2, '2024-02-01', 40, 'web'),
    (5, 1, 1, '2024-02-15', 5, 'app'), (6, 2, 2, '2024-03-01', 7, 'app'),
    (7, 1, 1, '2024-03-30', 9, 'web');
INSERT INTO shoppers SELECT id, day, CASE WHEN id = 1 AND day < '2024-02-01' THEN 'DE' ELSE 'FR' END
    FROM (VALUES (1), (2)) ids (id), (SELECT DISTINCT sold_on AS day FROM sales);
INSERT INTO plans VALUES
    (1, 'basic', '2023-01-01', '2024-01-31'), (1, 'gold', '2024-01-31', NULL),
    (2, 'gold', '2023-01-01', NULL);
"""


def day(name, is_partition=False, **more):
    parameters = {"time_granularity": "day", **more}
    return {"name": name, "type": "time", "is_partition": is_partition, "type_params": parameters}


def model(name, entities, dimensions, **more):
    return {
        "name": name,
        "node_relation": {"alias": name, "schema_name": "main"},
        "entities": [{"name": entity, "type": kind, "expr": column} for entity, kind, column in entities],
        "dimensions": [{"name": d, "type": "categorical"} if isinstance(d, str) else d for d in dimensions],
        **more,
    }


def simple(name, condition=None):
    where = condition and {"where_filters": [{"where_sql_template": condition}]}
    return {"name": name, "type": "simple", "type_params": {"measure": {"name": "amount"}}, "filter": where}


def cumulative(name, period_agg, measure=(), **span):
    parameters = {"measure": {"name": "amount", **dict(measure)}}
    parameters["cumulative_type_params"] = {"period_agg": period_agg, **span}
    return {"name": name, "type": "cumulative", "type_params": parameters}


def at_start_of(grain, of):
    inputs = [{"name": of, "alias": "earlier", "offset_to_grain": grain}]
    return {
        "name": f"{of}_at_{grain}",
        "type": "derived",
        "type_params": {"expr": "earlier", "metrics": inputs},
    }


SPANS = {
    "week": {"window": {"count": 7, "granularity": "day"}},
    "month": {"window": {"count": 1, "granularity": "month"}},
    "mtd": {"grain_to_date": "month"},
    "ever": {},
}
FILLED = {"join_to_timespine": True, "fill_nulls_with": 0}
MANIFEST = {
    "project_configuration": {},
    "semantic_models": [
        model(
            "sales",
            [("sale", "primary", "id"), ("shopper", "foreign", "shopper"), ("plan", "foreign", "plan")],
            [day("sold_on", is_partition=True), "channel"],
            defaults={"agg_time_dimension": "sold_on"},
            measures=[{"name": "amount", "agg": "sum"}],
        ),
        model("shoppers", [("shopper", "primary", "id")], [day("sold_on", is_partition=True), "country"]),
        model(
            "plans",
            [("plan", "natural", "id")],
            [
                "tier",
                day("valid_from", validity_params={"is_start": True}),
                day("valid_to", validity_params={"is_end": True}),
            ],
            primary_entity="plan_version",
        ),
    ],
    "metrics": [
        simple("revenue"),
        simple("german", "{{ Dimension('shopper__country') }} = 'DE'"),
        simple("gold", "{{ Dimension('plan__tier') }} = 'gold'"),
        *(
            cumulative(f"{name}_{agg}", agg, **span)
            for name, span in SPANS.items()
            for agg in ("first", "last", "average")
        ),
        *(cumulative(f"filled_{agg}", agg, FILLED, **SPANS["mtd"]) for agg in ("first", "last", "average")),
        *(at_start_of(grain, "revenue") for grain in ("month", "year")),
    ],
}
Q1 = {"start": "2024-01-01", "end": "2024-03-31"}
BY_MONTH = {"grain": "month", **Q1}
FIGURES = [
    ("german", {}, [120]),
    ("gold", {}, [64]),
    ("revenue", {"group_by": ["shoppers.country"]}, [120, 64]),
    ("revenue", {"group_by": ["plans.tier"]}, [120, 64]),
    ("ever_first", BY_MONTH, [100, 163, 175]),
    ("week_first", BY_MONTH, [100, 43, 7]),
    ("week_last", BY_MONTH, [3, 5, 9]),
    ("mtd_average", BY_MONTH, [2603 / 22, 1235 / 29, 235 / 31]),
    ("filled_first", BY_MONTH, [40, 7]),  # and 0 for January, which is not listed here
    ("filled_first", {"group_by": ["channel"], **BY_MONTH}, [20, 100, 5, 40, 7, 9]),
    ("filled_average", BY_MONTH, [2603 / 31, 1235 / 29, 235 / 31]),
    ("revenue_at_month", {"grain": "day", "start": "2024-02-14", "end": "2024-02-15"}, [40, 40]),
    ("revenue_at_year", BY_MONTH, [123, 123, 123]),
]


@pytest.fixture
def rows_of(company):
    bring(company.admin, {"shop.sql": DDL}, dialect="duckdb")
    report = bring(
        company.admin, {"semantic_manifest.json": json.dumps(MANIFEST)}, source="shop", approve=True
    )
    assert "skipped" not in outcomes(report).values(), report.items
    with duckdb.connect() as connection:
        connection.execute(DDL + ROWS)

        def run(key, **request):
            with acting(company.viewer):
                sql = compile_metrics(company.viewer, MetricRequest(metrics=[key], **request)).sql
            return in_order(connection.execute(sql).fetchall())

        yield run


def test_partitions_history_cumulative_metrics_and_offsets_give_dbts_figures(rows_of):
    for key, request, expected in FIGURES:
        assert [row[-1] for row in rows_of(key, **request)] == pytest.approx(expected), key


ODD = """
models:
  - name: orders
    semantic_model: {enabled: "{{ var('semantics', true) }}"}
    agg_time_dimension: placed_on
    columns:
      - {name: id, quote: "{{ var('quoted') }}", entity: primary, data_tests: [{unique: {where: [1]}}]}
      - {name: placed_on, granularity: day, dimension: time}
    metrics:
      - {name: p95, type: simple, agg: percentile, expr: amount, percentile: 95.0}
      - {name: p200, type: simple, agg: percentile, expr: amount, percentile: 200}
      - {name: twice, type: simple, agg: sum, expr: amount}
      - {name: twice, type: simple, agg: max, expr: amount}
      - {name: no key, type: simple, agg: sum, expr: amount}
      - {name: revenue, type: simple, agg: sum, expr: amount}
  - name: broken
    columns: 7
    metrics: [{name: lost, type: simple, agg: sum}]
"""


def test_one_odd_item_never_stops_the_rest():
    reading = read({"schema.yml": ODD}, dialect="postgres")

    assert list(drafted(reading)) == ["p95", "revenue"]
    assert drafted(reading)["p95"]["expression"].startswith("PERCENTILE_CONT(0.95)")
    assert {skip.key for skip in reading.skips} == {"p200", "twice", "no key", "lost", ""}
