import pytest
import yaml

from common.errors import InvalidError
from tests.interchange.helpers import bring, drafted, live, read

CUBES = """
cubes:
  - name: orders
    sql_table: orders
    joins:
      - {name: customers, relationship: belongsTo, sql: "{CUBE}.customer_id = {customers.id}"}
    dimensions:
      - {name: id, sql: id, type: number, primaryKey: true}
      - {name: value, sql: "{CUBE}.amount", type: number}
      - {name: ordered_at, sql: ordered_at, type: time}
      - name: size
        type: string
        case: {when: [{sql: "{value} >= 50", label: big}], else: {label: small}}
    segments:
      - {name: paid, sql: "{CUBE}.status = 'paid'"}
    measures:
      - {name: count, type: count}
      - {name: revenue, sql: amount, type: sum, filters: [{sql: "{paid}"}]}
      - {name: returned, sql: "{value}", type: sum, filters: [{sql: "status = 'returned'"}]}
      - {name: german, sql: amount, type: sum, filters: [{sql: "{customers}.country = 'DE'"}]}
      - {name: buyers, sql: customer_id, type: countDistinct}
      - {name: per_buyer, sql: "{revenue} / {CUBE.buyers}", type: number}
      - {name: net, sql: "{revenue} - {returned}", type: number}
      - {name: so_far, sql: amount, type: sum, rolling_window: {trailing: unbounded}}
      - {name: this_month, sql: amount, type: sum, rolling_window: {type: month_to_date}}
      - {name: fortnight, sql: amount, type: sum, rolling_window: {trailing: 14 day}}
      - {name: before, sql: "{revenue}", type: number, multi_stage: true,
         time_shift: [{interval: 1 month, type: prior}]}
      - {name: monthly, sql: amount, type: sum, rolling_window: {trailing: 1 month}}
      - {name: opening, sql: amount, type: sum, rolling_window: {trailing: 7 day, offset: start}}
      - {name: about, sql: id, type: count_distinct_approx}
      - {name: share, sql: "{revenue}", type: number, multi_stage: true, group_by: []}
      - {name: pushed, sql: "{FILTER_PARAMS.orders.id.filter('id')}", type: sum}
  - name: customers
    sql: SELECT * FROM customers
    dimensions:
      - {name: id, sql: id, type: number, primary_key: true}
      - {name: country, sql: country, type: string}
    measures:
      - {name: count, type: count}
  - name: gold
    extends: customers
    sql: SELECT * FROM customers c WHERE c.tier = 'gold'
"""


def test_metrics_give_the_figures_worked_out_by_hand(shop, figures):
    report = bring(shop.admin, {"shop.yml": CUBES}, source="shop", approve=True)

    expected = {
        "orders__count": 5,
        "revenue": 157,
        "german": 170,
        "per_buyer": 157 / 4,
        "customers__count": 3,
        "gold__count": 1,
    }
    assert {key: figures(key)[0] for key in expected} == expected
    months = {"grain": "month", "start": "2027-01-01", "end": "2027-02-28"}
    assert figures("net", **months) == [80, None]  # a sum of no rows is NULL in Cube
    assert figures("so_far", **months) == [180, 207]
    assert figures("this_month", end="2027-02-03") == [20]
    assert figures("fortnight", end="2027-02-03") == [20]
    assert figures("fortnight", end="2027-02-02") == [30]
    assert figures("before", **months)[-1] == 130
    assert figures("orders__count", group_by=["size"]) == [2, 3]
    assert figures("orders__count", segments=["paid"]) == [4]
    skipped = {item.key for item in report.items if item.outcome == "skipped"}
    assert skipped == {"monthly", "opening", "about", "share", "pushed"}
    assert live(shop)["orders__count"].title == "orders: Count"


def with_policy(*policies):
    document = yaml.safe_load(CUBES)
    document["cubes"][1]["access_policy"] = list(policies)
    del document["cubes"][2]
    return read({"shop.yml": yaml.safe_dump(document)})


OWN_COUNTRY = {
    "filters": [{"member": "country", "operator": "equals", "values": ["{ securityContext.market }"]}]
}


def test_a_policy_for_everyone_is_a_row_policy():
    reading = with_policy(
        {"group": "*", "row_level": OWN_COUNTRY}, {"group": "finance", "row_level": {"allow_all": True}}
    )

    policy = drafted(reading)["policy.customers"]
    assert (policy["required_filter"], policy["except_teams"]) == (
        "country IN ({member.market})",
        ["finance"],
    )


@pytest.mark.parametrize(
    "policy",
    [
        {"group": "sales", "row_level": OWN_COUNTRY},
        {"group": "*", "member_level": {"excludes": ["country"]}},
        {"group": "*", "row_level": {"filters": [{"or": []}]}},
        {"group": "*", "row_level": {"allow_all": False}},
    ],
)
def test_any_other_policy_is_reported_as_lost(policy):
    assert [skip.where for skip in with_policy(policy).skips if skip.lost_filter == "access"] == [
        "shop.yml, cube customers, access_policy"
    ]


def test_javascript_and_jinja_say_what_would_work():
    with pytest.raises(InvalidError, match="Rewrite it as YAML"):
        read({"orders.js": "cube(`orders`, {sql_table: `orders`})"})
    with pytest.raises(InvalidError, match="Render the template"):
        read({"orders.yml": "cubes:\n{% for name in names %}\n  - name: {{ name }}\n{% endfor %}"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cube.js", "module.exports = {queryRewrite: (query) => query}"),
        ("cube.py", "@config('query_rewrite')"),
    ],
)
def test_a_query_rewrite_beside_the_cubes_is_reported_as_lost(tmp_path, name, text):
    (tmp_path / "shop.yml").write_text(CUBES)
    (tmp_path / name).write_text(text)

    assert [skip.where for skip in read(tmp_path).skips if skip.lost_filter] == [f"{name}, access rules"]


def test_a_group_that_may_see_no_rows_is_not_excepted_from_the_policy():
    reading = with_policy(
        {"group": "*", "row_level": OWN_COUNTRY}, {"group": "guests", "rowLevel": {"allowAll": False}}
    )

    assert "policy.customers" not in drafted(reading)
    assert [skip.lost_filter for skip in reading.skips if skip.lost_filter] == ["access"]
