import duckdb
import pytest

from governance.access import acting
from knowledge.compiler import MetricRequest
from knowledge.queries import compile_metrics
from tests.interchange.helpers import FILES, SHOP_DDL, bring


@pytest.fixture
def shop(company):
    """The company, with a source named shop."""
    bring(company.admin, {"shop.sql": SHOP_DDL}, dialect="duckdb")
    return company


@pytest.fixture(scope="session")
def warehouse():
    with duckdb.connect() as connection:
        for table in ("orders", "customers"):
            connection.execute(
                f"CREATE TABLE {table} AS FROM read_csv(?)", [str(FILES / f"shop/seeds/raw_{table}.csv")]
            )
        yield connection


@pytest.fixture
def figures(company, warehouse):
    """A metric's values, compiled and run on the seeds."""

    def run(key, **request):
        with acting(company.viewer):
            sql = compile_metrics(company.viewer, MetricRequest(metrics=[key], **request)).sql
        return [row[-1] for row in warehouse.execute(sql).fetchall()]

    return run
