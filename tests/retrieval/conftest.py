import pytest

from tests.retrieval.shop import Shop


@pytest.fixture
def shop(company):
    return Shop(company)
