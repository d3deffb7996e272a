from tests.interchange.helpers import bring, drafted, live, read

MODEL = """
name: Sales
custom_instructions: Amounts are in euros.
tables:
  - name: sale
    base_table: {database: "", schema: "", table: orders}
    primary_key: {columns: [id]}
    time_dimensions:
      - {name: day, expr: ordered_at, data_type: DATE}
    dimensions:
      - {name: buyer_id, expr: customer_id}
      - {name: size, expr: "IFF(amount >= 50, 'big', 'small')"}
    facts:
      - {name: worth, expr: amount, description: Before refunds., synonyms: [value]}
      - {name: doubled, expr: worth * 2}
    measures:
      - {name: takings, expr: amount, default_aggregation: sum}
      - {name: paid_share, expr: "AVG(IFF(status = 'paid', 1, 0))"}
    filters:
      - {name: paid, expr: status = 'paid' AND worth > 10}
    metrics:
      - {name: twice, expr: SUM(sale.doubled)}
      - {name: german, expr: "SUM(IFF(buyer.land = 'DE', worth, 0))"}
      - {name: net, expr: "SUM(worth) - SUM(IFF(status = 'returned', worth, NULL))"}
      - {name: kept, expr: "SUM(IFF(status = 'paid', 1, 0)) / COUNT(*)"}
      - {name: closing, expr: SUM(worth), non_additive_dimensions: [{table: sale, dimension: day}]}
      - {name: ranked, expr: RANK() OVER (ORDER BY twice)}
  - name: buyer
    base_table: {table: customers}
    dimensions:
      - {name: land, expr: country}
    metrics:
      - {name: buyers, expr: COUNT(id)}
relationships:
  - name: bought_by
    left_table: sale
    right_table: buyer
    relationship_columns: [{left_column: buyer_id, right_column: id}]
metrics:
  - {name: per_buyer, expr: sale.twice / buyer.buyers}
verified_queries:
  - name: by_land
    question: What did each country buy?
    sql: >
      SELECT b.land, SUM(doubled) AS total FROM __sale JOIN buyer AS b ON __sale.buyer_id = b.id
      WHERE status = 'paid' GROUP BY 1 ORDER BY 1
  - name: by_view
    question: And by the view?
    sql: SELECT * FROM SEMANTIC_VIEW(sales METRICS sale.twice)
"""


def test_metrics_and_verified_queries_give_the_figures_worked_out_by_hand(shop, figures, warehouse):
    report = bring(shop.admin, {"sales.yaml": MODEL}, source="shop", approve=True)

    expected = {"takings": 207, "paid_share": 0.8, "twice": 414, "german": 170, "per_buyer": 138}
    assert {key: figures(key)[0] for key in expected} == expected
    assert figures("takings", grain="month") == [180, 27]
    assert figures("takings", segments=["paid"], group_by=["size"]) == [100, 50]
    assert figures("net", grain="month") == [130, None]  # February has no returns, and their sum is NULL
    assert figures("kept") == [0.8]
    entries = live(shop)
    assert entries["kept"].formula is None
    assert warehouse.execute(entries["query.by_land"].sql).fetchall() == [("DE", 240), ("US", 60)]
    assert entries["sales.guide"].body == "Amounts are in euros."
    assert {item.key for item in report.items if item.outcome == "skipped"} == {
        "closing",
        "ranked",
        "query.by_view",
    }


def test_a_field_that_repeats_a_column_only_describes_it():
    reading = read({"sales.yaml": MODEL})

    [source] = reading.sources
    assert source.catalog.dialect == "snowflake"
    assert source.annotations[0].columns["AMOUNT"] == "Before refunds. Also called worth, value."
    assert not {"worth", "land", "day"} & drafted(reading).keys()


def test_a_name_that_is_both_a_column_and_another_field_is_not_guessed():
    text = MODEL.replace("{name: worth, expr: amount,", "{name: amount, expr: amount / 100,")

    reasons = {skip.where.rpartition(".")[2]: skip.reason for skip in read({"sales.yaml": text}).skips}

    assert "both a column and a field" in reasons["size"]


def test_a_name_means_a_field_before_a_column():
    more = """{name: twofold, expr: doubled}
      - {name: sold, expr: COUNT(buyer.id)}
    measures:
      - {name: usual, expr: AVG(sold)}"""

    reading = read({"sales.yaml": MODEL.replace("    measures:", f"      - {more}")})

    assert drafted(reading)["twofold"]["expression"] == "AMOUNT * 2"
    assert any("sold, which is skipped" in skip.reason for skip in reading.skips if skip.key == "usual")
