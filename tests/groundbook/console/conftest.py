import pytest

from tests.groundbook.console.shop import REVENUE, load


@pytest.fixture
def shop(company):
    """The company, with its warehouse and one approved metric."""
    load(company)
    company.publish(REVENUE)
    return company
