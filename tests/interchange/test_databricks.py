from tests.interchange.helpers import bring, drafted, live, read

VIEW = """
version: 1.1
source: orders
filter: source.status = 'paid'
joins:
  - name: buyer
    source: customers
    on: source.customer_id = buyer.id
dimensions:
  - {name: Day, expr: ordered_at}
  - {name: Year, expr: "DATE_TRUNC('YEAR', ordered_at)"}
  - {name: Market, expr: "CASE WHEN buyer.country = 'DE' THEN 'home' ELSE 'abroad' END"}
measures:
  - {name: Total Revenue, expr: SUM(amount), synonyms: [sales]}
  - {name: sold, expr: COUNT(1)}
  - {name: aov, expr: MEASURE(`Total Revenue`) / MEASURE(sold)}
  - {name: abroad, expr: SUM(source.amount) FILTER (WHERE Market = 'abroad')}
  - {name: so_far, expr: SUM(amount), window: [{order: Day, range: cumulative, semiadditive: last}]}
  - name: ytd
    expr: SUM(amount)
    window:
      - {order: Day, range: cumulative, semiadditive: last}
      - {order: Year, range: current, semiadditive: last}
  - {name: week, expr: SUM(amount), window: [{order: Day, range: trailing 7 day, semiadditive: last}]}
"""


def test_metrics_give_the_figures_worked_out_by_hand(shop, figures):
    every = "source: orders\nmeasures: [{name: placed, expr: COUNT(*)}]"

    report = bring(shop.admin, {"paid.yaml": VIEW, "every.yaml": every}, source="shop", approve=True)

    # The view's filter binds its own measures, and not the other view's.
    expected = {"total_revenue": 157, "sold": 4, "aov": 157 / 4, "abroad": 37, "placed": 5}
    assert {key: figures(key)[0] for key in expected} == expected
    assert figures("total_revenue", grain="month") == [130, 27]
    assert figures("total_revenue", group_by=["market"]) == [120, 37]
    months = {"grain": "month", "start": "2027-01-01", "end": "2027-02-28"}
    assert figures("so_far", **months) == figures("ytd", **months) == [130, 157]
    assert (live(shop)["ytd"].to_date, live(shop)["in_paid"].kind) == ("year", "segment")
    assert {item.key for item in report.items if item.outcome == "skipped"} == {"week"}


def test_a_view_is_read_from_the_statement_that_creates_it():
    script = f"CREATE OR REPLACE VIEW main.shop.paid WITH METRICS LANGUAGE YAML AS $${VIEW}$$;"

    assert drafted(read({"paid.sql": script})) == drafted(read({"paid.yaml": VIEW}))


def test_a_nested_join_is_followed():
    view = """
    source: a.b.lines
    joins:
      - {name: sale, source: a.b.sales, using: [sale_id],
         joins: [{name: shop, source: a.b.shops, on: sale.shop_id = shop.id}]}
    measures: [{name: towns, expr: COUNT(DISTINCT sale.shop.town)}]
    """

    assert drafted(read({"lines.yaml": view}))["towns"]["joins"] == [
        "a.b.lines.sale_id = a.b.sales.sale_id",
        "a.b.sales.shop_id = a.b.shops.id",
    ]
