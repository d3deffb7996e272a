import pytest

from common.errors import InvalidError
from interchange import registry
from interchange.expressions import parse, write
from interchange.formats.lookml.filters import condition
from interchange.reading import ImportTarget, InexpressibleError
from querying.metrics import MetricRunRequest, query_metrics
from tests.interchange.helpers import bring, bundle_of, drafted, edit, live, read

ORDERS = """
view: orders {
  sql_table_name: @{TABLE} ;;
  dimension: id { primary_key: yes type: number }
  dimension: customer_id { type: number }
  dimension: value { type: number sql: ${TABLE}.amount ;; description: "Before refunds." }
  dimension: status {}
  dimension: doubled { type: number sql: ${value} + ${value} -- twice ;; }
  dimension: is_big { type: yesno sql: ${value} >= 50 ;; }
  dimension: size { type: tier tiers: [10, 50] style: integer sql: ${value} ;; }
  dimension: state { case: { when: { sql: ${status} = 'paid' ;; label: "It's paid" } else: "Other" } }
  dimension_group: ordered { type: time datatype: date sql: ${TABLE}.ordered_at ;; }
  parameter: pick {}
  measure: count { type: count }
  measure: revenue { type: sum sql: ${value} ;; filters: [status: "-returned"] }
  measure: sextupled { type: sum sql: ${doubled} * 3 ;; }
  measure: small { type: count filters: { field: is_big value: "No" } }
  measure: big { type: count filters: [is_big: "yes", value: "<100"] }
  measure: german { type: sum sql: ${value} ;; filters: [buyer.country: "DE"] }
  measure: foreign { type: sum sql: ${value} ;; filters: [buyer.country: "-DE"] }
  measure: late { type: sum sql: ${value} ;; filters: [ordered_date: "after 2027-01-20"] }
  measure: middle { type: median sql: ${value} ;; }
  measure: once { type: sum_distinct sql_distinct_key: ${id} ;; sql: ${value} ;; }
  measure: per_order { type: number sql: ${revenue} / NULLIF(${count}, 0) ;; }
  measure: per_buyer { type: number sql: ${revenue} / ${buyer.count} ;; }
  measure: by_customer { type: sum_distinct sql_distinct_key: ${customer_id} ;; sql: ${value} ;; }
  measure: running { type: running_total sql: ${revenue} ;; }
  measure: picked { type: sum sql: {% parameter pick %} ;; }
}
"""
CUSTOMERS = """
view: customers {
  dimension: id { primary_key: yes type: number }
  dimension: country {}
  measure: count { type: count }
  measure: spend { type: number sql: ${orders.revenue} / ${count} ;; }
}
"""
JOIN = "join: buyer { from: customers sql_on: ${orders.customer_id} = ${buyer.id} ;; }"


def project(explores=f"explore: orders {{ {JOIN} }}", **more):
    files = {
        "manifest.lkml": 'constant: TABLE { value: "orders" }',
        "shop.model.lkml": f'include: "/views/*.view"\n{explores}',
        "views/orders.view.lkml": ORDERS,
        "views/customers.view.lkml": CUSTOMERS,
    }
    return {f"shop/{name}": text for name, text in (files | more).items()}


def reasons(reading):
    return {skip.where.split(", ", 1)[-1]: skip.reason for skip in reading.skips}


def test_metrics_give_the_figures_worked_out_by_hand(shop, figures):
    explores = f"""explore: orders {{ {JOIN} }}
    explore: customers {{ join: orders {{ relationship: one_to_many
      sql_on: ${{customers.id}} = ${{orders.customer_id}} ;; }} }}"""

    report = bring(shop.admin, project(explores), source="shop", approve=True)

    expected = {
        "orders__count": 5,
        "revenue": 157,
        "sextupled": 207 * 6,
        "small": 3,
        "big": 1,
        "german": 170,
        "foreign": 37,  # Looker's "not DE" keeps the order with no customer
        "late": 57,
        "middle": 30,
        "once": 207,
        "per_order": 157 / 5,
    }
    assert {key: figures(key)[0] for key in expected} == expected
    assert figures("revenue", grain="month") == [130, 27]
    assert figures("orders__count", group_by=["size"]) == [1, 2, 2]
    assert figures("orders__count", group_by=["state"]) == [4, 1]
    assert {item.key for item in report.items if item.outcome == "skipped"} == {
        "per_buyer",
        "spend",
        "by_customer",
        "running",
        "picked",
    }
    kinds = {key: entry.kind for key, entry in live(shop).items() if entry.kind != "metric"}
    assert kinds == {
        **dict.fromkeys(("doubled", "size", "state"), "dimension"),
        "is_big": "segment",
        "join.orders.buyer": "dictionary",
    }
    assert report.sources[0].descriptions.new == 1  # of amount
    again = bring(shop.admin, project(explores), source="shop", preview=True)
    assert {item.outcome for item in again.items} == {"unchanged", "skipped"}


def test_an_always_on_filter_is_a_rule_and_an_access_filter_a_policy(shop):
    explore = f"""explore: orders {{ {JOIN}
      sql_always_where: ${{orders.value}} > 10 ;;
      always_filter: {{ filters: [status: "paid", ordered_date: "30 days"] }}
      access_filter: {{ field: buyer.country user_attribute: market }} }}"""

    report = bring(shop.admin, project(explore), source="shop", approve=True)

    entries = live(shop)
    rule, policy = entries["rule.orders"], entries["policy.customers_country_market"]
    assert (rule.table, rule.required_filter) == ("orders", "(amount > 10) AND ((status = 'paid'))")
    assert (policy.table, policy.required_filter) == ("customers", "country IN ({member.market})")
    assert report.lost_filters == []


def test_a_rule_also_leaves_out_the_rows_that_belong_to_an_excluded_row(shop, warehouse):
    explore = """explore: customers { sql_always_where: ${country} = 'DE' ;;
      join: orders { relationship: one_to_many sql_on: ${customers.id} = ${orders.customer_id} ;; } }"""

    bring(shop.admin, project(explore), source="shop", approve=True)

    request = MetricRunRequest(metrics=["customers__count", "revenue"])
    governed = query_metrics(shop.viewer, request).sql
    assert warehouse.execute(governed).fetchall() == [(2, 120)]  # order 5 has no customer


def test_dates_are_joined_on_and_an_unnested_view_is_no_table():
    days = """view: days { dimension: day { type: date datatype: date } }
    view: lines { dimension: sku {} measure: count { type: count } }"""
    explore = """explore: orders { join: days {
      sql_on: CAST(${ordered_date} AS DATE) = ${days.day} AND ${orders.id} > 0 ;; }
      join: lines { sql: , UNNEST(${orders.lines}) AS lines ;; } }"""

    reading = read(project(explore, **{"views/more.view.lkml": days}))

    join = drafted(reading)["join.orders.days"]
    assert (join["join_columns"], join["join_filter"]) == (["ordered_at"], "orders.id > 0")
    assert "UNNEST" in reasons(reading)["view lines"]


def test_a_filter_that_only_some_explores_have_is_no_rule():
    own = "explore: orders { sql_always_where: ${value} > 10 ;; } explore: every { from: orders }"
    variant = "explore: orders {} explore: large { from: orders sql_always_where: ${large.value} > 10 ;; }"

    filtered, plain = drafted(read(project(own))), drafted(read(project(variant)))

    assert filtered["orders__count"]["filters"] == ["amount > 10"]
    assert "filters" not in plain["orders__count"]
    assert (plain["large"]["kind"], plain["large"]["expression"]) == ("segment", "amount > 10")
    assert "rule" not in {each.get("topic") for each in (*filtered.values(), *plain.values())}


def test_a_filter_that_cannot_be_kept_is_never_quiet(shop):
    explores = """explore: orders { sql_always_where: {% if x %} 1 = 1 {% endif %} ;; }
    explore: people { from: customers access_filter: { field: region user_attribute: region } }"""

    report = bring(shop.admin, project(explores), source="shop", preview=True)

    assert len(report.lost_filters) == 2
    assert report.refusals
    assert {item.key for item in report.items if item.kind == "metric" and item.outcome == "new"} == {
        "customers__count"
    }


def test_an_access_filter_that_would_not_reach_the_explores_rows_is_lost():
    join = JOIN.replace("= ${buyer.id}", "= ${buyer.id} + 1")
    explore = f"explore: orders {{ {join} access_filter: {{ field: buyer.country user_attribute: market }} }}"

    [lost] = (skip for skip in read(project(explore)).skips if skip.lost_filter == "access")

    assert lost.reason == "no many-to-one join leads from orders to buyer"


def test_a_formula_is_skipped_if_its_explore_counts_other_rows_than_its_metrics_do():
    explores = """explore: orders { sql_always_where: ${value} > 10 ;; }
    explore: customers { join: orders { relationship: one_to_many
      sql_on: ${customers.id} = ${orders.customer_id} ;; } }"""

    assert "may not be those" in reasons(read(project(explores)))["customers.spend"]


def test_refinements_apply_in_the_order_of_the_includes_and_their_filters_add_up():
    layers = {
        "b.lkml": "view: +orders { measure: revenue { sql: ${EXTENDED} + 1 ;; } }",
        "a.lkml": 'view: +orders { measure: revenue { sql: 2 * (${EXTENDED}) ;; filters: [value: ">9"] } }',
        "unused.lkml": "view: +orders { measure: revenue { sql: 0 ;; } }",
    }

    reading = read(project('include: "b.lkml"\ninclude: "/a"', **layers))

    revenue = drafted(reading)["revenue"]
    assert revenue["expression"] == "SUM(2 * (amount + 1))"
    assert revenue["filters"] == ["status <> 'returned' OR status IS NULL", "amount > 9"]
    assert reasons(reading)["unused.lkml"] == "no model includes it"


def test_what_stands_without_an_absent_project_is_imported():
    text = """include: "//config/views/*.view"
    view: base { extension: required measure: rows { type: count } }
    view: sales { extends: [sales_config] }
    view: sales_core { extends: [base] sql_table_name: shop.sales ;;
      dimension: net { type: number } measure: takings { type: sum sql: ${sales.net} ;; } }
    view: costs { extends: [elsewhere] measure: spent { type: sum sql: ${TABLE}.x ;; } }
    view: fees { extends: [elsewhere] sql_table_name: fees ;;
      measure: charged { type: sum sql: ${TABLE}.x ;; } measure: inherited { label: "More" } }"""

    reading = read({"all.lkml": text})

    assert {key: each["expression"] for key, each in drafted(reading).items()} == {
        "rows": "COUNT(*)",
        "takings": "SUM(net)",
        "charged": "SUM(x)",
    }
    assert "elsewhere, which is not in these files" in reasons(reading)["view costs"]


def test_a_measure_that_two_models_refine_differently_is_skipped():
    other = 'include: "/views/*.view"\nview: +orders { measure: revenue { type: max } }'

    reading = read(project(**{"other.model.lkml": other}))

    assert "two ways" in reasons(reading)["orders.revenue"]
    assert "sextupled" in drafted(reading)


def test_an_inner_join_leaves_out_rows_with_no_match():
    reading = read(project(f"explore: orders {{ {JOIN.replace('from:', 'type: inner from:')} }}"))

    assert drafted(reading)["foreign"]["filters"][-1] == "customers.id IS NOT NULL"


def test_a_division_that_the_warehouse_rounds_down_is_skipped():
    view = """view: t { dimension: id {} measure: n { type: count }
      measure: m { type: count_distinct sql: ${id} ;; }
      measure: cut { type: number sql: ${n} / NULLIF(${m}, 0) ;; }
      measure: kept { type: number sql: 1.0 * ${n} / ${m} ;; } }"""

    assert drafted(read({"t.lkml": view}, dialect="postgres")).keys() == {"n", "m", "kept"}
    assert "cut" in drafted(read({"t.lkml": view}, dialect="bigquery"))


def test_fields_that_name_each_other_without_end_are_skipped():
    doubling = " ".join(
        f"dimension: d{n} {{ sql: ${{d{n + 1}}} + ${{d{n + 1}}} ;; hidden: yes }}" for n in range(11)
    )
    view = f"""view: t {{ {doubling} dimension: d11 {{}} dimension: hen {{ sql: ${{egg}} ;; }}
      dimension: egg {{ sql: ${{hen}} ;; }} }}"""

    found = reasons(read({"t.lkml": view}))

    assert ("too many" in found["t.d0"], "by itself" in found["t.hen"]) == (True, True)


def test_a_broken_view_is_skipped_and_a_broken_model_refused():
    assert (
        "not valid LookML"
        in reasons(read(project(**{"views/odd.view.lkml": 'view: odd { label: "'})))["views/odd.view.lkml"]
    )
    with pytest.raises(InvalidError, match=r"shop\.model\.lkml: this is not valid LookML"):
        read(project("explore: orders {"))


TEXTS = ["a", "ab", "A", "a,b", "a_c", "abc", "", None]
NUMBERS = [1, 5, 10, None]


@pytest.mark.parametrize(
    ("field_type", "expression", "kept"),
    [
        ("string", "a,ab", ["a", "ab"]),
        ("string", "-a,-ab", ["A", "a,b", "a_c", "abc", "", None]),
        ("string", "a%,-%c", ["a", "ab", "a,b"]),
        ("string", "a^,b", ["a,b"]),
        ("string", "a_c", ["a_c", "abc"]),
        ("string", "a^_c", ["a_c"]),
        ("string", "EMPTY", ["", None]),
        ("string", "-EMPTY", TEXTS[:6]),
        ("string", "-NULL", TEXTS[:7]),
        ("number", "1, 10", [1, 10]),
        ("number", "NOT 1, 10", [5]),
        ("number", ">1 AND <=10", [5, 10]),
        ("number", "<5 OR >5", [1, 10]),
        ("number", "5 to", [5, 10]),
        ("number", "[1, 10)", [1, 5]),
        ("number", "NOT NULL", [1, 5, 10]),
    ],
)
def test_a_filter_expression_keeps_the_rows_that_looker_does(warehouse, field_type, expression, kept):
    sql = write(parse(condition("x", field_type, expression), ""), "duckdb")

    rows = warehouse.execute(
        f"FROM unnest(?) AS t(x) WHERE {sql}", [TEXTS if field_type == "string" else NUMBERS]
    )

    assert [value for (value,) in rows.fetchall()] == kept


@pytest.mark.parametrize(
    ("field_type", "expression"), [("date", "last quarter"), ("number", "NOT 1 to 5"), ("tier", "x")]
)
def test_a_filter_expression_that_is_not_read_is_refused(field_type, expression):
    with pytest.raises(InexpressibleError):
        condition("x", field_type, expression)


ITEMS = """
view: sales { sql_table_name: orders ;;
  dimension: id { primary_key: yes type: number } dimension: customer_id {} dimension: status {}
  dimension: amount { type: number }
  measure: takings { type: sum sql: ${amount} ;; } }
view: people { sql_table_name: customers ;;
  dimension: id { primary_key: yes type: number } dimension: country {} dimension: tier {}
  measure: heads { type: count } }
"""
ON = "sql_on: ${sales.customer_id} = ${people.id}"


@pytest.mark.parametrize(
    ("explores", "takings", "heads"),
    [
        ("explore: sales { sql_always_where: ${amount} > 25 ;; join: people { ON ;; } }", 180, 2),
        ("explore: sales { join: people { ON AND ${people.country} = 'US' ;; } }", 207, 1),
        ("explore: sales { always_join: [people] join: people { type: inner ON ;; } }", 200, 3),
        ("explore: people { join: sales { relationship: one_to_many ON ;; } }", 200, 3),
        ("explore: people { join: sales { relationship: one_to_many type: full_outer ON ;; } }", 207, 3),
        (
            """explore: people { conditionally_filter: { filters: [tier: "gold"] unless: [id] }
              join: sales { relationship: one_to_many ON ;; } } explore: all { from: people }""",
            150,
            1,
        ),
    ],
)
def test_a_measure_counts_the_rows_that_its_explore_comes_to(shop, warehouse, explores, takings, heads):
    files = {"shop.model.lkml": ITEMS + explores.replace("ON", ON)}

    bring(shop.admin, files, source="shop", approve=True)

    governed = query_metrics(shop.viewer, MetricRunRequest(metrics=["takings", "heads"])).sql
    assert warehouse.execute(governed).fetchall() == [(takings, heads)]


def test_the_rows_of_a_view_are_followed_through_several_joins():
    lands = "view: lands { dimension: code {} measure: markets { type: count } }"
    explore = f"""explore: sales {{ always_filter: {{ filters: [status: "paid"] }}
      join: people {{ {ON} ;; }}
      join: lands {{ sql_on: UPPER(${{people.country}}) = ${{lands.code}} ;; }} }}"""

    assert drafted(read({"shop.model.lkml": ITEMS + lands + explore}))["markets"]["filters"] == [
        "lands.code IN (SELECT UPPER(customers.country) FROM customers WHERE customers.id IN "
        "(SELECT orders.customer_id FROM orders WHERE orders.status = 'paid'))"
    ]


@pytest.mark.parametrize(
    "explore",
    [
        "join: people { ON AND ${sales.amount} > ${people.id} ;; }",
        "sql_always_where: {% if x %} 1 = 1 {% endif %} ;; join: people { ON ;; }",
        "join: people { sql: JOIN customers AS people USING (id) ;; }",
    ],
)
def test_a_measure_is_skipped_if_the_rows_that_are_joined_cannot_be_told(explore):
    reading = read({"shop.model.lkml": f"{ITEMS} explore: sales {{ {explore.replace('ON', ON)} }}"})

    assert "give people an Explore of its own" in reasons(reading)["people.heads"]


def test_a_filter_beside_a_user_attribute_is_not_dropped_with_it():
    own = "${status} = '{{ _user_attributes['state'] }}'"

    def guarded(text):
        reading = read({"shop.model.lkml": f"{ITEMS} explore: sales {{ sql_always_where: {text} ;; }}"})
        return {skip.lost_filter: skip.guards for skip in reading.skips}

    assert guarded(own) == {"access": ()}
    assert guarded(own + " AND ${amount} > 0") == {"access": (), "always-on": ("takings",)}


def test_a_table_that_an_access_filter_hides_and_no_policy_reaches_is_reported():
    explore = f"""explore: sales {{ access_filter: {{ field: status user_attribute: state }}
      join: people {{ {ON} ;; }} }}"""

    def lost(more):
        reading = read({"shop.model.lkml": ITEMS + explore + more})
        assert "policy.sales_status_state" in drafted(reading)
        return [skip.where.rpartition(", ")[2] for skip in reading.skips if skip.lost_filter == "access"]

    assert lost("") == ["on people"]
    assert lost("explore: people {}") == []
    assert lost("explore: people { access_filter: { field: country user_attribute: market } }") == []


def test_accepting_the_loss_of_one_grant_does_not_accept_a_later_one(shop):
    granted = ITEMS.replace("tier {}", "tier { required_access_grants: [hr] }")
    bring(shop.admin, {"shop.lkml": granted}, source="shop", accept_lost_filters=True)

    more = granted.replace("country {}", "country { required_access_grants: [hr] }")
    [refusal] = bring(shop.admin, {"shop.lkml": more}, source="shop", preview=True).refusals

    assert "access grant on country" in refusal


def test_a_blocks_core_is_called_so_unless_its_config_project_is_there():
    block = {
        "block/manifest.lkml": """local_dependency: { project: "config"
        override_constant: N { value: "3" } }""",
        "block/block.model.lkml": """include: "//config/*.view"
        view: sales { extends: [sales_config] }
        view: sales_core { measure: takings { type: sum sql: ${TABLE}.net ;; } }""",
    }
    config = {
        "block/imported_projects/config/manifest.lkml": 'constant: N { value: "2" }',
        "block/imported_projects/config/sales.view.lkml": """view: sales_config { extends: [sales_core]
          extension: required measure: takings { sql: ${EXTENDED} * @{N} ;; } }""",
    }

    alone, whole = drafted(read(block))["takings"], drafted(read(block | config))["takings"]

    assert (alone["title"], alone["expression"]) == ("Takings (Block core)", "SUM(net)")
    assert (whole["title"], whole["expression"]) == ("Takings", "SUM(net * 3)")


def test_an_explore_can_make_filters_ignore_case():
    reading = read(project("explore: orders { case_sensitive: no }"))

    assert drafted(reading)["revenue"]["filters"] == ["UPPER(status) <> 'RETURNED' OR status IS NULL"]


def test_a_date_filter_on_a_time_that_is_not_converted_is_skipped():
    view = ORDERS.replace("datatype: date", "convert_tz: no")

    assert "convert_tz" in reasons(read(project(**{"views/orders.view.lkml": view})))["orders.late"]


def test_a_time_that_was_chosen_in_the_editor_outlasts_the_next_import(shop, figures):
    view = ORDERS.replace("parameter: pick {}", "dimension: due { type: date sql: ${ordered_raw} + 30 ;; }")
    bring(shop.admin, project(**{"views/orders.view.lkml": view}), source="shop", approve=True)
    assert live(shop)["revenue"].time_column is None
    with pytest.raises(InvalidError, match="time_column"):
        figures("revenue", grain="month")
    edit(shop, "revenue", time_column="ordered_at")

    changed = view.replace('"-returned"', '"returned"')
    bring(shop.admin, project(**{"views/orders.view.lkml": changed}), source="shop", approve=True)

    assert figures("revenue", grain="month") == [50]


def test_a_day_that_looker_leaves_in_the_stored_zone_is_skipped_outside_utc():
    view = """view: t { dimension_group: made { type: time }
      dimension: stored { sql: DATE(${made_raw}) ;; } dimension: born { type: date datatype: date }
      measure: stored_days { type: count_distinct sql: ${stored} ;; }
      measure: local_days { type: count_distinct sql: ${made_date} ;; }
      measure: years { type: count_distinct sql: EXTRACT(YEAR FROM ${TABLE}.born) ;; }
      measure: recent { type: count filters: [made_raw: "7 days"] }
      measure: first { type: date sql: MIN(${made_raw}) ;; }
      measure: first_stored { type: date sql: MIN(${made_raw}) ;; convert_tz: no } }"""

    def keys(zone):
        return drafted(next(registry.read(bundle_of({"t.lkml": view}), ImportTarget(time_zone=zone)))).keys()

    assert keys("Asia/Tokyo") == {"local_days", "years", "recent", "first"}
    assert keys("UTC") - keys("Asia/Tokyo") == {"stored", "stored_days", "first_stored"}
