from tests.schema_recall.ranking.company import SHOP, shop_with, with_column

COUNTRIES = with_column(
    SHOP, "customers", "country", values=("Austria", "Germany", "United Kingdom", "United States")
)


def columns(ranking, table):
    (ranked,) = (ranked for ranked in ranking.tables if ranked.table.name == table)
    return {column.column.name: column for column in ranked.columns}


def likeliest(found, count):
    return set(sorted(found, key=lambda name: -found[name].relevance)[:count])


def test_named_columns_and_join_keys_matter_most(ranker):
    ranking = ranker.rank("Order status by customer segment", ranker.index(SHOP))

    assert list(columns(ranking, "orders")) == ["id", "customer_id", "placed_at", "status"]
    assert likeliest(columns(ranking, "orders"), 2) == {"customer_id", "status"}
    assert likeliest(columns(ranking, "customers"), 2) == {"id", "segment"}


def test_a_value_brings_its_table_and_its_stored_spelling(ranker):
    ranking = ranker.rank("How many are in the united kingdom?", ranker.index(COUNTRIES))

    assert columns(ranking, "customers")["country"].values == ("United Kingdom",)
    assert likeliest(columns(ranking, "customers"), 1) == {"country"}


def test_a_value_is_found_by_a_related_word(semantic_ranker):
    ranking = semantic_ranker.rank("German customers", semantic_ranker.index(COUNTRIES))

    assert columns(ranking, "customers")["country"].values == ("Germany",)


def test_a_description_speaks_for_a_cryptic_column_among_hundreds(ranker):
    wide = shop_with("lab_results: id* " + " ".join(f"m{number}" for number in range(100)))
    described = with_column(wide, "lab_results", "m57", description="cholesterol in the blood")

    found = columns(
        ranker.rank("Lab results with the highest cholesterol", ranker.index(described)), "lab_results"
    )

    assert "m57" in likeliest(found, 2)
    assert found["m57"].relevance > 0.1
