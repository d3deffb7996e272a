import pytest

from governance.access import acting
from schema_recall.actions import put_catalog
from tests.sql_analysis.shop import shop


@pytest.fixture
def agent(company):
    """An agent's client, in a workspace that has the shop's catalog."""
    with acting(company.admin) as admin:
        put_catalog(admin, shop())
    return company.api(company.agent)
