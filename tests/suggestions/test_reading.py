import pytest

from sql_analysis import ColumnName, find_table
from suggestions.reading.names import title_of
from suggestions.reading.outlines import OUTLINE
from suggestions.reading.reader import outline_of
from tests.suggestions.shop import CATALOG


def aggregates(sql):
    uses = outline_of(sql, CATALOG).aggregates
    return [(use.table.name, use.expression, [each.sql for each in use.filters]) for use in uses]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(amount) FROM orders WHERE status = 'paid'",
        "select round(coalesce(sum(o.AMOUNT), 0), 2) x from orders o where 'paid' = o.status -- mine",
        "SELECT SUM(amount) FROM orders WHERE (status IN ('paid')) AND placed_at >= '2024-01-01' AND 1 = 1",
        "SELECT SUM(amount) FROM orders WHERE status = 'paid' AND placed_at > now() - interval '7 days'",
        "SELECT SUM(amount) FROM orders WHERE status = 'paid' AND extract(year FROM placed_at) = 2023",
        "SELECT SUM(amount) FROM orders WHERE status = 'paid' AND fiscal_year BETWEEN 2021 AND 2023",
        "SELECT SUM(amount) FROM orders WHERE status = 'paid' AND placed_at >= $1",
        "WITH paid AS (SELECT amount AS a FROM orders WHERE status = 'paid') SELECT SUM(a) FROM paid",
        "SELECT SUM(o.amount) FROM customers c LEFT JOIN orders o ON customer_id = c.id AND status = 'paid'",
        "SELECT SUM(amount) FROM orders o LEFT JOIN customers c ON c.id = customer_id AND c.is_test "
        "WHERE status = 'paid'",
    ],
)
def test_one_aggregate_however_it_is_written(sql):
    assert aggregates(sql) == [("orders", "SUM(amount)", ["status = 'paid'"])]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT COUNT(1) FROM customers c JOIN orders o ON o.customer_id = c.id WHERE NOT c.is_test",
            [("orders", "COUNT(*)", ["customers.is_test = FALSE"])],
        ),
        (
            "SELECT SUM(net * 2) FROM (SELECT amount - tax AS net FROM orders) o",
            [("orders", "SUM((amount - tax) * 2)", [])],
        ),
        (
            "SELECT SUM(tax) FROM orders WHERE valid_to = '9999-12-31' AND placed_at IS NOT NULL",
            [("orders", "SUM(tax)", ["placed_at IS NOT NULL", "valid_to = '9999-12-31'"])],
        ),
        (
            "SELECT SUM(tax) FROM orders WHERE valid_to > CURRENT_DATE",
            [("orders", "SUM(tax)", ["valid_to > CURRENT_DATE"])],
        ),
        ("SELECT AVG(s) FROM (SELECT MAX(amount) s FROM orders GROUP BY customer_id) t", []),
        ("SELECT SUM(amount) FROM (SELECT amount FROM orders LIMIT 5) t", []),
        ("SELECT SUM(a.amount) FROM orders a JOIN orders b ON a.customer_id = b.customer_id", []),
        ("SELECT SUM(amount) OVER (PARTITION BY status) FROM orders", []),
        ("SELECT SUM(CASE WHEN fiscal_year = 2023 THEN amount END) FROM orders", []),
    ],
)
def test_only_what_a_metric_could_say_is_an_aggregate(sql, expected):
    assert aggregates(sql) == expected


@pytest.mark.parametrize(
    "rest",
    [
        "WHERE email = 'zanzibar@example.com'",
        "WHERE lower(name) LIKE '%zanzibar%'",
        "WHERE name IN ('Ann Zanzibar', 'Bo')",
        "WHERE starts_with(name, 'Zanzibar')",
        "WHERE country = 'zanzibar@example.com'",
        "WHERE id = 7654321",
        "WHERE country = '+44 20 7654321 09'",
        "WHERE CASE name WHEN 'Zanzibar' THEN 1 END = 1",
        "WHERE name = ANY(ARRAY['Zanzibar'])",
        "WHERE id IN (SELECT id FROM (SELECT id, upper(name) AS n FROM customers) x WHERE n = 'ZANZIBAR')",
        "JOIN (VALUES ('Zanzibar')) v(n) ON v.n = name",
        "JOIN (SELECT 'Zanzibar' AS n) v ON v.n = name",
        "WHERE country = E'zanzibar\\x00'",
        "/* for Ann Zanzibar */",
    ],
)
def test_personal_values_are_dropped(rest):
    kept = OUTLINE.dump_json(outline_of(f"SELECT COUNT(*) AS people FROM customers {rest}", CATALOG)).lower()
    assert b"zanzibar" not in kept
    assert b"7654321" not in kept


def test_a_sensitive_columns_values_are_dropped():
    sql = "SELECT SUM(amount) FROM orders WHERE channel = 'clinic' AND amount < 1000000000"
    marked = {ColumnName(find_table("orders", CATALOG).full_name, "channel")}
    assert outline_of(sql, CATALOG).sql == sql
    assert outline_of(sql, CATALOG, marked).sql == sql.replace("'clinic'", "?")


def test_queries_that_differ_in_their_period_share_an_outline():
    sql = "SELECT status, SUM(amount) AS revenue FROM orders WHERE placed_at >= '{}' GROUP BY 1"
    assert outline_of(sql.format("2024-01-01"), CATALOG) == outline_of(sql.format("2025-06-30"), CATALOG)


@pytest.mark.parametrize("sql", ["", "DROP TABLE orders", "SELECT 1", "SELECT nothing FROM orders", "(((("])
def test_what_is_no_valid_query_has_no_outline(sql):
    assert outline_of(sql, CATALOG) is None


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("NetSales", "net sales"),
        ("revenue_2023", "revenue"),
        ("q1_revenue", "revenue"),
        ("orders_last_30_days", "orders"),
        ("total_cnt", ""),
        ("_col0", ""),
        ("sum:amount:ok", ""),
        ("orders.net_sales", "net sales"),
        ("orders.count", "orders count"),
        ("takings_30d", "takings"),
        ("retention_7_days", "retention 7 days"),
    ],
)
def test_a_name_does_not_have_its_querys_period(alias, name):
    sql = f'SELECT SUM(amount) AS "{alias}" FROM orders WHERE placed_at > CURRENT_DATE - 30'
    assert outline_of(sql, CATALOG).aggregates[0].alias == name


@pytest.mark.parametrize("period", ["", "WHERE placed_at > CURRENT_DATE - 30", "WHERE placed_at > $1"])
def test_a_length_that_is_part_of_the_computation_stays_in_the_name(period):
    items = (f"AVG(CASE WHEN stage <= {n} THEN 1 ELSE 0 END) AS retention_{n}_days" for n in (7, 30))
    uses = [outline_of(f"SELECT {each} FROM orders {period}", CATALOG).aggregates[0] for each in items]
    assert [each.alias for each in uses] == ["retention 7 days", "retention 30 days"]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("mrr", "MRR"),
        ("aov", "AOV"),
        ("net new arr", "Net new ARR"),
        ("avg tax per day", "Avg tax per day"),
        ("arpu 30 d", "ARPU 30d"),
        ("umsätze", "Umsätze"),
    ],
)
def test_a_title_has_its_acronyms_in_capitals(name, title):
    assert title_of(name) == title
