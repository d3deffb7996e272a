"""A small dbt project's manifests and tables, for the tests of the pull request check."""

import json
import re

import duckdb

STAGING = "SELECT id, mail AS email, amount, status FROM {{ source('raw', 'orders') }}"
MART = "SELECT * FROM {{ ref('stg_orders') }}"
RAW = """CREATE SCHEMA raw; CREATE TABLE raw.orders AS FROM (VALUES (1, 'a@x.org', 10, 'paid', 1),
(2, 'b@x.org', 20, 'paid', 2), (3, 'c@x.org', 40, 'test', 4)) t(id, mail, amount, status, tax)"""
WITH_TAX = STAGING.replace("amount", "amount, tax")


def manifest(*, staging=STAGING, mart="orders", schema="main", marked="email", dimensions=(), **measures):
    """`measures` maps each metric's name to what it adds up."""
    measures = {"revenue": "amount"} | measures

    def model(name, code, parent, **more):
        fields = {"resource_type": "model", "name": name, "alias": name, "raw_code": code}
        return fields | {
            "database": schema + "_db",
            "schema": schema,
            "depends_on": {"nodes": [parent]},
            **more,
        }

    email = {marked or "email": {"name": marked or "email", "meta": {"contains_pii": bool(marked)}}}
    semantics = {"name": "orders", "model": f"ref('{mart}')", "entities": [{"name": "id", "type": "primary"}]}
    semantics["measures"] = [{"name": k, "agg": "sum", "expr": v} for k, v in measures.items() if v]
    semantics["dimensions"] = [{"name": name, "type": "categorical", "expr": sql} for name, sql in dimensions]
    semantics["node_relation"] = {"alias": mart, "schema_name": schema, "database": schema + "_db"}
    source = {"resource_type": "source", "name": "orders", "source_name": "raw", "schema": "raw"}
    metrics = [
        {"name": key, "label": key, "type": "simple", "type_params": {"measure": {"name": key}}}
        | {"meta": {"owner": "shop-reviewer"}}
        for key, value in measures.items()
        if value
    ]
    version = "https://schemas.getdbt.com/dbt/manifest/v12.json"
    return json.dumps(
        {
            "metadata": {"dbt_schema_version": version, "project_name": "shop", "adapter_type": "duckdb"},
            "nodes": {
                "model.shop.stg_orders": model(
                    "stg_orders", staging, "source.shop.raw.orders", columns=email
                ),
                f"model.shop.{mart}": model(mart, MART, "model.shop.stg_orders"),
            },
            "sources": {"source.shop.raw.orders": source | {"database": schema + "_db"}},
            "semantic_models": {"semantic_model.shop.orders": semantics},
            "metrics": {f"metric.shop.{each['name']}": each for each in metrics},
        }
    )


def build(path, schema="main", staging=STAGING, mart="orders"):
    """Build the models as dbt would."""
    with duckdb.connect(path) as connection:
        if not connection.sql("FROM duckdb_schemas() WHERE schema_name = 'raw'").fetchall():
            connection.execute(RAW)
        connection.execute(
            f"""CREATE SCHEMA IF NOT EXISTS {schema};
            CREATE OR REPLACE TABLE {schema}.stg_orders AS {re.sub("{{.*?}}", "raw.orders", staging)};
            CREATE OR REPLACE TABLE {schema}.{mart} AS FROM {schema}.stg_orders"""
        )
    return f"duckdb:///{path}"
