"""What the compiler refuses or warns of, and whether it says what to do instead."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from common.errors import InvalidError
from knowledge.compiler import MetricRequest
from knowledge.periods import Calendar
from sql_analysis import resolve
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.shop import compiled, metric, on_orders
from tests.sql_check.running import refusals_of
from warehouses.connectors import CONNECTORS

DIALECTS = "postgres duckdb sqlite mysql snowflake bigquery redshift databricks trino tsql clickhouse"
FEBRUARY = {"start": "2024-02-01", "end": "2024-02-29"}


def refusal(metrics, **request):
    with pytest.raises(InvalidError) as caught:
        compiled("postgres", metrics, **request)
    return str(caught.value)


def conversion(base, later, **fields):
    return metric("x", base_metric=base, conversion_metric=later, entity=["customer_id"], **fields)


def test_a_grouping_that_would_fan_out_names_the_join_and_what_it_would_take():
    message = refusal(["net"], group_by=["items.sku"])
    assert message.startswith("gross: Joining items would fan out orders: through orders.id = items.order_id")
    assert "That takes a metric that is defined on items" in message
    assert "customers" not in message  # a grouping by those would answer another question


def test_a_filter_that_would_fan_out_is_refused_too():
    assert "fan out" in refusal(["gross"], filters=[{"column": "refunds.amount", "value": 1}])


def test_equally_good_paths_are_listed_in_the_form_that_joins_takes():
    message = refusal(["gross"], group_by=["addresses.city"])
    assert "`orders.billing_id = addresses.id`; or `orders.shipping_id = addresses.id`" in message
    assert message.endswith("Or write billing.column or shipping.column.")


def test_a_request_cannot_make_up_a_join():
    message = refusal(["gross"], group_by=["items.sku"], joins=["orders.amount = items.units"])
    assert "not a known many-to-one join" in message


@pytest.mark.parametrize("where", ["request", "definition"])
def test_naming_a_one_to_many_join_does_not_force_it(where):
    joins = ["orders.id = items.order_id"]
    extra = [on_orders("x", "SUM(amount)", joins=joins if where == "definition" else [])]
    assert "fan out" in refusal(
        ["x"], extra=extra, group_by=["items.sku"], joins=joins * (where == "request")
    )


def test_a_request_cannot_reroute_a_join_that_the_definition_makes():
    assert "shipped: It is defined through orders.shipping_id = addresses.id" in refusal(
        ["shipped"], group_by=["addresses.city"], joins=["orders.billing_id = addresses.id"]
    )

    script = f"{shop.ddl('postgres')} ALTER TABLE orders ADD region_id INT REFERENCES regions (id)"
    north = on_orders("north", "COUNT(*)", filters=["regions.name = 'North'"])
    detour = ["orders.customer_id = customers.id", "customers.region_id = regions.id"]
    message = refusal(["north"], extra=[north], tables=parse_ddl(script, "postgres", "shop"), joins=detour)
    assert "It is defined through orders.region_id = regions.id" in message


def test_a_cycle_is_named():
    extra = [metric("a", formula="{b} + {gross}"), metric("b", formula="{a} * 2")]
    assert refusal(["a"], extra=extra) == "These definitions form a cycle: a → b → a."


def test_formulas_that_double_at_each_level_are_refused():
    extra = [metric(f"m{n}", formula=f"{{m{n + 1}}} + {{m{n + 1}}}") for n in range(15)]
    assert "more than 100 parts" in refusal(["m0"], extra=[*extra, on_orders("m15", "COUNT(*)")])


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (on_orders("x", "amount"), "must be an aggregate"),
        (on_orders("x", "SUM(amount) + id"), "id must be inside an aggregate"),
        (on_orders("x", "SUM(MAX(amount))"), "one aggregate inside another"),
        (on_orders("x", "SUM(1 + MAX(amount))"), "one aggregate inside another"),
        (on_orders("x", "SUM(amount) OVER ()"), "window function"),
        (on_orders("x", "SUM(amout)"), "no column amout. Did you mean amount?"),
        (on_orders("x", "SUM(amount) FROM orders"), "`SUM(amount) FROM orders`"),
        (on_orders("x", "COUNT(*); DROP TABLE orders"), "semicolon"),
        (on_orders("x", "SUM(" + "+".join(["id"] * 2000) + ")"), "nested more than"),
        (metric("x", formula="{kept}", share_of_total=True), "x is not a sum or a count"),
        (metric("x", formula="{gross}", required_group_by=["status2"]), "no column status2"),
        (conversion("arr", "gross"), "arr cannot stand for events"),
        (conversion("gross", "net"), "net cannot stand for events"),
        (conversion("gross", "order_count"), "would be its own conversion"),
        (conversion("gross", "buyers", retention="3 months", offset="1 year"), "follows cohorts"),
        (on_orders("x", "COUNT(*)", filters=["SUM(amount) > 1"]), "cannot aggregate"),
        (on_orders("x", "COUNT(*)", filters=["id = $1"]), "has a parameter"),
        (on_orders("x", "COUNT(*)", filters=["1=1) OR (1=1"]), "Syntax error"),
        (on_orders("x", "COUNT(*)", joins=["orders.id > items.id"]), "must set two tables' columns equal"),
        (metric("x", table="ordrs", expression="COUNT(*)"), "Did you mean orders?"),
        (metric("x", formula="{gross} - amount"), "only metrics in braces"),
        (metric("x", formula="SUM({gross})"), "only metrics in braces"),
        (metric("x", formula="{gross} +"), "not a valid expression"),
        (metric("x", formula="{arr}", window="7 days"), "arr has its own rule for time"),
        (metric("x", formula="{credit}", to_date="year"), "credit: It has no time_column"),
    ],
)
def test_a_faulty_definition(definition, cause):
    assert cause in refusal(["x"], extra=[definition])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"metrics": ["credit"], "grain": "month"}, "credit: It has no time_column"),
        ({"group_by": ["customers.teir"]}, "Did you mean tier?"),
        ({"group_by": ["custmers.tier"]}, "Did you mean customers?"),
        ({"group_by": ["orders.id; DROP TABLE orders"]}, "has no column"),
        ({"filters": [{"column": "1=1 OR orders.id", "value": 1}]}, "has no table"),
        ({"filters": [{"column": "orders.amount", "value": "1 OR 1=1"}]}, "is of type INT"),
        ({"filters": [{"column": "orders.amount", "value": "1e999999"}]}, "is of type INT"),
        ({"filters": [{"column": "orders.placed_at", "value": "yesterday"}]}, "is of type TIMESTAMP"),
        ({"filters": [{"column": "orders.placed_at", "value": "2024-01-01T00:00+09:00"}]}, "TIMESTAMP"),
        ({"metrics": ["active"], "grain": "day", "start": "1900-01-01"}, "400 at most"),
        ({"order_by": ["-net"]}, "order_by names net, which the result does not have. It has gross."),
        ({"having": [{"metric": "net", "operator": ">", "value": 1}]}, "net, which is not in metrics"),
        ({"having": [{"metric": "gross", "operator": ">", "value": "target"}]}, "target, which is not in"),
        ({"metrics": ["largest"], "group_by": ["status"], "share_of_total": ["largest"]}, "not a sum"),
        ({"metrics": ["buyers", "gross"], "group_by": ["items.sku"]}, "gross: Joining items would fan out"),
        ({"metrics": ["active"], "group_by": ["orders.placed_at"]}, "Use grain, or in SQL"),
        ({"group_by": ["postal.city"]}, "has no table postal"),
    ],
)
def test_a_faulty_request(asked, cause):
    assert cause in refusal(**{"metrics": ["gross"], **asked})


@pytest.mark.parametrize(
    "fields",
    [
        {"start": "2024-02-01", "end": "2024-01-01"},
        {"end": "9999-12-31"},
        {"limit": 0},
        {"having": [{"metric": "gross", "operator": ">", "value": "1 OR 1=1"}]},
        {"having": [{"metric": "gross", "operator": ">", "value": float("inf")}]},
        {"having": [{"metric": "gross", "operator": "like", "value": 1}]},
        {"share_of_total": ["gross"]},
        {"share_of_total": ["net"], "group_by": ["a"]},
        {"filters": [{"column": "a", "operator": "= 1 OR", "value": 1}]},
        {"filters": [{"column": "a", "value": None}]},
        {"filters": [{"column": "a", "value": [1, 2]}]},
        {"filters": [{"column": "a", "operator": "in", "value": []}]},
        {"filters": [{"column": "a", "value": float("nan")}]},
        {"filters": [{"column": "a", "value": 10**400}]},
        {"filters": [{"column": "a", "value": "a\x00"}]},
        {"filters": [{"column": "a", "value": "\ud800"}]},
    ],
)
def test_a_malformed_request(fields):
    with pytest.raises(ValidationError):
        MetricRequest(metrics=["gross"], **fields)


@pytest.mark.parametrize(
    ("metrics", "operator", "value", "zone"),
    [
        (["gross_before"], "<=", "2024-02-29", "UTC"),  # that day's first moment
        (["gross_before"], ">=", "2024-02-01 12:00", "UTC"),
        (["gross_ytd"], "in", ["2024-02-01"], "UTC"),
        (["gross_ytd"], ">=", "2024-02-01", "Asia/Tokyo"),  # no local midnight
        (["active", "refunded"], ">=", "2024-02-01", "UTC"),  # refunds have their own date
    ],
)
def test_a_date_filter_that_is_no_range_of_days_is_refused(metrics, operator, value, zone):
    filters = [{"column": "orders.placed_at", "operator": operator, "value": value}]
    assert "would cut off. Use start and end," in refusal(metrics, filters=filters, calendar=Calendar(zone))


def test_a_date_dimension_cannot_choose_the_period_of_a_metric_that_looks_back():
    script = """CREATE TABLE dim_date (date_key INT PRIMARY KEY, day DATE, year INT, is_weekend BOOLEAN);
                CREATE TABLE sales (date_key INT REFERENCES dim_date, amount INT, ship_month TEXT)"""
    before = metric("x", table="sales", expression="SUM(amount)", time_column="dim_date.day", offset="1 year")
    known = {"extra": [before], "tables": parse_ddl(script, "postgres", "shop"), **FEBRUARY}

    def warnings(column, value):
        return compiled("postgres", ["x"], filters=[{"column": column, "value": value}], **known).warnings

    assert "Use start and end" in refusal(
        ["x"], filters=[{"column": "dim_date.year", "value": 2024}], **known
    )
    assert "Use grain" in refusal(["x"], group_by=["dim_date.year"], **known)
    assert warnings("dim_date.is_weekend", True) == ()
    assert "the filter on ship_month applies to those too" in warnings("ship_month", "2024-02")[0]


PERIODS = """
    CREATE TABLE dim_date (date_key INT PRIMARY KEY, day DATE, year INT);
    CREATE TABLE retail_weeks (day DATE PRIMARY KEY, season TEXT);
    CREATE TABLE sales (
        date_key INT REFERENCES dim_date, sale_date DATE REFERENCES retail_weeks, account INT, amount INT,
        sale_month TEXT, fiscal_year INT, ship_month TEXT
    )"""


def on_sales(**fields):
    own = metric("x", table="sales", expression="SUM(amount)", **{"time_column": "sale_date", **fields})
    return {"extra": [own], "tables": parse_ddl(PERIODS, "postgres", "shop")}


@pytest.mark.parametrize(
    "timing", [{"offset": "1 month"}, {"to_date": "year"}, {"balance": "last", "balance_per": ["account"]}]
)
@pytest.mark.parametrize(
    ("time_column", "column"),
    [
        ("sale_date", "sale_month"),
        ("sale_date", "fiscal_year"),
        ("sale_date", "dim_date.year"),
        ("sale_date", "retail_weeks.season"),
        ("dim_date.day", "date_key"),
    ],
)
def test_no_column_that_follows_from_the_time_can_choose_the_period(timing, time_column, column):
    known = on_sales(time_column=time_column, **timing)
    assert "Use start and end" in refusal(["x"], filters=[{"column": column, "value": 2024}], **known)
    assert "Use grain" in refusal(["x"], group_by=[column], **known)


def test_grouping_an_offset_by_another_date_gets_a_warning():
    [warning] = compiled(
        "postgres", ["x"], group_by=["ship_month"], **on_sales(offset="1 month"), **FEBRUARY
    ).warnings
    assert "stay in their own ship_month" in warning


def test_a_total_is_not_divided_by_an_earlier_balance_over_all_time():
    extra = [metric("opening", formula="{arr}", offset="1 month"), metric("x", formula="{gross} / {opening}")]
    days = compiled("postgres", ["x"], extra=extra).days
    assert (str(days.first), str(days.last)) == ("2024-02-01", "2024-02-29")


@pytest.mark.parametrize(
    ("to_date", "is_sound"), [("month", True), ("all", True), ("year", False), ("week", False)]
)
def test_to_date_cannot_add_up_an_offset_that_crosses_its_periods(to_date, is_sound):
    extra = [metric("x", formula="{gross} - {gross_before}", to_date=to_date)]
    if is_sound:
        assert compiled("postgres", ["x"], extra=extra).columns == ("x",)
    else:
        assert f"looks back 1 month, which is into another {to_date}" in refusal(["x"], extra=extra)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"metrics": ["gross", "active"]}, "gross covers all time, unlike active"),
        ({"metrics": ["growth"], "start": "2024-03-01", "end": "2024-03-31"}, "runs past today"),
        (
            {
                "metrics": ["gross"],
                "group_by": ["regions.name"],
                "filters": [{"column": "regions.name", "value": "North"}],
                "share_of_total": ["gross"],
            },
            "of only the groups that the filter on regions.name keeps",
        ),
    ],
)
def test_figures_that_are_easily_misread_get_a_warning(asked, words):
    [warning] = compiled("postgres", **asked).warnings
    assert words in warning


@pytest.mark.parametrize("dialect", ["trino", "athena", "presto", "bigquery", "clickhouse", "tsql"])
@pytest.mark.parametrize(
    "expression", ["MEDIAN(amount)", "PERCENTILE_DISC(0.9) WITHIN GROUP (ORDER BY amount)"]
)
def test_a_percentile_is_never_estimated_unasked(dialect, expression):
    with pytest.raises(InvalidError, match=r"exact median|from a sample"):
        compiled(dialect, ["x"], extra=[on_orders("x", expression)])


@pytest.mark.parametrize(
    ("dialect", "expression"),
    [
        ("trino", "APPROX_PERCENTILE(amount, 0.5)"),
        ("bigquery", "APPROX_QUANTILES(amount, 2)[OFFSET(1)]"),
        ("clickhouse", "quantileTDigest(0.5)(amount)"),
        ("clickhouse", "quantileExact(0.5)(amount)"),
        ("hive", "PERCENTILE_APPROX(amount, 0.5)"),
        ("snowflake", "MEDIAN(amount)"),
    ],
)
def test_what_a_refused_percentile_is_told_to_write_compiles(dialect, expression):
    assert expression.partition("(")[0] in compiled(dialect, ["x"], extra=[on_orders("x", expression)]).sql


def test_metrics_whose_periods_differ_are_not_put_on_one_row():
    extra = [
        metric("fiscal", formula="{gross}", fiscal_year_start=4),
        metric("x", formula="{fiscal}", fiscal_year_start=7),
    ]

    assert "begin their years on different days" in refusal(["fiscal", "net"], extra=extra, grain="year")
    assert "fiscal has its own fiscal_year_start" in refusal(["x"], extra=extra)
    assert compiled("postgres", ["fiscal", "net"], extra=extra, grain="quarter").warnings == ()


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"metrics": ["growth"]}, "so the query covers 2024-02-01 to 2024-02-29"),
        ({"metrics": ["growth"], "start": "2024-03-01"}, "so the query covers 2024-03-01 to 2024-03-15"),
        ({"metrics": ["latest_arr"], "grain": "month"}, "leaves out any customer_id"),
        ({"metrics": ["standing_arr"], **FEBRUARY}, None),
        ({"metrics": ["buyers"], "group_by": ["items.sku"]}, "do not add up to its total"),
        (
            {"metrics": ["buyers"], "filters": [{"column": "items.sku", "operator": "!=", "value": "a"}]},
            "if any",
        ),
        (
            {"group_by": ["status"], "having": [{"metric": "gross", "operator": "<", "value": 9}]},
            "no rows at all",
        ),
        ({"group_by": ["status"], "having": [{"metric": "gross", "operator": ">", "value": 9}]}, None),
        ({"group_by": ["status"], "grain": "month", "limit": 5}, "not that many for each month"),
        (
            {
                "metrics": ["x"],
                "extra": [metric("x", formula="{gross_ytd}", filters=["placed_at > '2024-02-01'"])],
            },
            "the filter on placed_at applies to those too",
        ),
    ],
)
def test_a_figure_that_could_be_misread_gets_a_warning(asked, words):
    warnings = compiled("postgres", **{"metrics": ["gross"], **asked}).warnings
    assert [words in warning for warning in warnings] == ([True] if words else [])


def test_a_number_is_no_time_column():
    extra = [metric("x", table="orders", expression="COUNT(*)", time_column="amount")]
    assert "not a date" in refusal(["x"], extra=extra, grain="year")


@pytest.mark.parametrize(
    ("expression", "warns"),
    [
        ("SUM(customers.credit)", True),
        ("AVG(CASE WHEN amount > 0 THEN customers.credit END)", True),
        ("SUM(amount * customers.credit)", False),
        ("SUM(CASE WHEN customers.is_test THEN 1 ELSE 0 END)", False),
        ("MAX(customers.credit)", False),
    ],
)
def test_adding_up_a_joined_tables_column_gets_a_warning(expression, warns):
    warnings = compiled("postgres", ["x"], extra=[on_orders("x", expression)]).warnings
    assert any("once for each row of orders" in warning for warning in warnings) == warns


@pytest.mark.parametrize(
    ("column", "operator", "value", "words"),
    [
        ("status", "=", "PAID", "Did you mean 'paid'?"),
        ("status", "not in", ["paid", "gone"], "No stored value of status is 'gone'"),
        ("status", "like", "p%", None),
        ("placed_at", "<=", "2024-01-31", "that day's first moment"),
        ("placed_at", "=", "2024-01-31", "that day's first moment"),
        ("placed_at", "<", "2024-02-01", None),
        ("placed_at", "<=", "2024-01-31 12:00", None),
    ],
)
def test_a_filter_that_probably_misses_its_rows_gets_a_warning(column, operator, value, words):
    def with_values(each):
        return replace(each, values=("paid", "void"), values_complete=True) if each.name == "status" else each

    plain = shop.catalog("postgres")
    tables = tuple(replace(t, columns=tuple(map(with_values, t.columns))) for t in plain.tables)
    filters = [{"column": column, "operator": operator, "value": value}]

    warnings = compiled("postgres", ["gross"], tables=replace(plain, tables=tables), filters=filters).warnings

    assert [words in warning for warning in warnings] == ([True] if words else [])


def test_a_bare_column_of_another_table_is_told_its_table():
    assert "Did you mean customers.tier?" in refusal(["gross"], group_by=["tier"])


def test_a_guessed_join_gets_a_warning():
    tables = parse_ddl(shop.ddl("postgres").replace("REFERENCES customers (id)", ""), "postgres", "shop")
    [warning] = compiled("postgres", ["gross"], tables=tables, group_by=["customers.tier"]).warnings
    assert warning.startswith("The join orders.customer_id = customers.id is guessed")


def test_a_rolling_metric_by_period_says_which_range_it_was_given():
    [warning] = compiled("postgres", ["active"], grain="month").warnings
    assert warning.endswith("the query covers 2023-04-01 to 2024-03-15.")


def test_columns_are_the_period_the_groups_and_the_metrics_each_with_its_own_name():
    query = compiled("postgres", ["net", "gross"], grain="week", group_by=["regions.name", "customers.name"])
    assert query.columns == ("period", "name", "customers_name", "net", "gross")


def test_tables_of_one_name_in_two_schemas_are_told_apart():
    script = """CREATE TABLE old.orders (id INT PRIMARY KEY, region TEXT);
                CREATE TABLE new.orders (old_id INT REFERENCES old.orders (id), amount INT)"""
    tables = parse_ddl(script, "postgres", "shop")
    extra = [metric("x", table="new.orders", expression="SUM(orders.amount)")]
    found = resolve(
        compiled("postgres", ["x"], extra=extra, tables=tables, group_by=["old.orders.region"]).sql, tables
    )
    assert not found.problems
    assert {"new.orders.amount", "old.orders.region"} < set(map(str, found.columns))


@pytest.mark.parametrize("dialect", DIALECTS.split())
@pytest.mark.parametrize("grain", ["week", "quarter"])
def test_every_dialects_sql_reads_back_with_all_names_known(dialect, grain):
    metrics = ["kept", "active", "latest_arr", "gross_ever"]
    query = compiled(
        dialect, metrics, grain=grain, group_by=["regions.name"], calendar=Calendar("Asia/Tokyo", 6, 2)
    )
    found = resolve(query.sql, shop.catalog(dialect))
    assert not found.problems
    assert tuple(output.name for output in found.outputs) == query.columns
    if dialect in {connector.dialect for connector in CONNECTORS.values()}:
        assert refusals_of(query.sql, shop.catalog(dialect)) == []
