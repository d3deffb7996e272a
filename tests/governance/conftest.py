import pytest

from tests.schema_recall.warehouses.shop import load


@pytest.fixture
def shop(company):
    """The company, with a source named shop."""
    load(company)
    return company
