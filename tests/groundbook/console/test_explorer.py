import csv
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from governance.access import acting
from governance.models import AuditEvent
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.knowledge.test_dimensions import opened

BY_COUNTRY = {"metrics": "revenue", "group0": "customers.country"}


@pytest.fixture
def admin(company, request, tmp_path):
    now = f"INSERT INTO orders VALUES (5, 2, 7, '{datetime.now(UTC):%Y-%m-%d %H:%M:%S}');"
    return opened(company, request, tmp_path, more=now)


@pytest.fixture
def explore(company, admin):
    client = signed_in(company.viewer)
    return lambda **fields: client.post(url("explorer"), {"metrics": "revenue", **fields})


def table(response):
    shown = response.context["shown"].table
    return [[cell.text for cell in row] for row in (shown.columns, *shown.rows)]


def exported(response):
    return list(csv.reader(response.content.decode("utf-8-sig").splitlines()))


def test_it_shows_rows_a_chart_the_sql_and_the_approver(explore, admin):
    shown = explore(**BY_COUNTRY, grain="month", column0="orders.total", operator0="in", value0="300, 6")

    assert table(shown) == [["Month", "customers.country", "Revenue"], ["2024-01-01", "DE", "300"]]
    assert shown.context["shown"].charts[0].series == {"DE": [300]}
    assert "Approved by shop-admin" in text_of(shown)
    assert "contry" in str(explore(group0="customers.contry").context["form"].errors)

    admin.call("PUT", "sources/shop/connection", {})
    only_sql = explore(**BY_COUNTRY)
    assert ("SUM(" in only_sql.context["answer"].sql, "agent_queries" in text_of(only_sql)) == (True, True)


def test_the_largest_come_first_unless_the_groups_have_an_order(explore):
    def labels(**fields):
        return [row[0] for row in table(explore(**fields))[1:]]

    assert labels(group0="orders.id") == ["1", "2", "3", "5", "4"]
    assert labels(group0="orders.id", order="revenue", top=2) == ["4", "5"]
    assert labels(group0="orders.id", order="-buyers", top=1) == ["1"]  # which is no longer ticked
    assert labels(dimensions="size_band") == ["small", "medium", "large"]
    assert labels(dimensions="size_band", top=2) == ["large", "medium"]
    assert labels(dimensions="size_band", segments="enterprise", order="-size_band") == ["large", "medium"]


def test_the_file_has_what_the_screen_has(explore):
    view = {"dimensions": "tier", "compare": "1 year", "start": "2024-01-01", "end": "2024-01-31"}
    view |= {"order": "revenue_previous", "top": 2}

    shown = explore(**view)

    assert table(shown) == [
        ["Tier", "Revenue", "Revenue, a year before"],
        ["rest", "20", "0"],
        ["top", "300", "900"],
    ]
    assert exported(explore(**view, csv=1)) == table(shown)
    assert shown.context["shown"].charts[0].series == {"Revenue": [20, 300], "A year before": [0, 900]}


def test_a_partial_period_is_marked(explore):
    cut_short = {"grain": "year", "start": "2024-01-01", "end": "2024-06-30"}

    shown, hours = explore(**cut_short), table(explore(grain="hour"))

    assert table(shown)[1] == ["2024-01-01 (partial)", "325"]
    assert shown.context["shown"].charts[0].labels == ["2024-01-01 (partial)"]
    assert exported(explore(**cut_short, csv=1)) == [
        ["Year", "Revenue", "partial_period"],
        ["2024-01-01", "325", "2024-01-01 to 2024-06-30"],
    ]
    assert hours[1] == ["2023-01-10 09:00", "900"]
    now = f"{datetime.now(UTC):%Y-%m-%d %H}:00"
    assert hours[-1][0] == f"{now} (partial)" or hours[-1][0] < now  # the hour may have just ended


def test_an_address_fills_in_the_form_and_runs_nothing(explore, admin, company):
    shown = explore(**BY_COUNTRY, segments="enterprise", column0="tier", operator0="!=", value0="a&b", top=1)
    address = shown.context["address"]
    with acting(company.admin):
        events = AuditEvent.objects.count()

    linked = signed_in(company.editor).get(address)

    with acting(company.admin):
        assert AuditEvent.objects.count() == events
    assert ("answer" in linked.context, "Nothing has run yet" in text_of(linked)) == (False, True)
    assert linked.context["form"].state() == shown.context["form"].state()
    assert table(explore(**parse_qs(urlsplit(address).query))) == table(shown)
    admin.call("POST", "entries/enterprise/retire", {})
    assert "enterprise is not served to you" in text_of(signed_in(company.editor).get(address))
