from dataclasses import replace

import pytest

from schema_recall.joins import TableRef, build_graph
from schema_recall.joins.respelling import respell
from schema_recall.ranking import Vote
from schema_recall.ranking.copies import find_copies
from tests.schema_recall.joins.catalogs import catalog, table_name, written
from tests.schema_recall.ranking.company import HELPDESK

FOLDED = catalog(
    """
    qzcustomer: qzcustid qzcustname qzcustcountry qzcustzip
    qzorder: qzordid qzordcustid qzorddate qzordfreight
    qzorderdetail: qzodordid qzodprodid qzodqty qzodunitprice
    qzproduct: qzprodid qzprodname qzprodcolour
    """
)
FLEET = """
    vehicles: id* plate model mileage depot_id>depots
    depots: id* city capacity manager
    vehicle_extra: vehicle_id>vehicles payload
    drivers: id* name licence
"""


def test_prefixes_and_short_names_are_learned_from_the_schema():
    plain = {
        table.name: [column.name for column in table.columns] for table in respell(FOLDED.tables).values()
    }

    assert plain["customer"] == ["customer_id", "name", "country", "zip"]
    assert plain["order_detail"] == ["order_id", "product_id", "qty", "unit_price"]


@pytest.mark.parametrize(
    "tables",
    [
        "moira_list: moira_list_key moira_list_name \n moira_owner: moira_key \n moira_detail: moira_key",
        "actors: actorid aquality gender \n salesreason: salesreasonid salesorderid",
        "order: id total \n order_line: id order_id \n order_status: id label",
    ],
)
def test_real_words_are_not_cut_for_starting_alike(tables):
    for table in respell(catalog(tables).tables).values():
        names = "_".join([table.name, *(column.name for column in table.columns)])
        assert {"ira", "ctorid", "les"}.isdisjoint(names.split("_"))
        assert table.name not in ("line", "status")


def test_joins_are_inferred_through_prefixes():
    assert written(build_graph(FOLDED).joins) == {
        "qzorder.qzordcustid = qzcustomer.qzcustid",
        "qzorderdetail.qzodordid = qzorder.qzordid",
        "qzorderdetail.qzodprodid = qzproduct.qzprodid",
    }


def test_a_folded_schema_is_ranked_and_its_terms_are_matched(ranker):
    source = ranker.index(FOLDED)

    ranking = ranker.rank(
        "Freight by customer country",
        source,
        ranker.index(HELPDESK),
        limit=2,
        terms=["customer country", "qzordfreight", "salary"],
    )

    assert {each.table.name for each in ranking.tables} == {"qzcustomer", "qzorder"}
    assert [share > 0.9 for share in ranking.term_coverage] == [True, True, False]


@pytest.mark.parametrize(
    "name", ["frozen_vehicles", "vehicles_jm", "zzvehicles", "vehicles2", "bak.vehicles"]
)
def test_a_copy_takes_no_place_whatever_is_added_to_its_name(ranker, name):
    source = ranker.index(catalog(f"{FLEET} {name}: id plate model mileage depot_id"))

    names = ranker.names("Mileage of each vehicle model, by depot city", source, limit=10)

    assert set(names[:2]) == {"vehicles", "depots"}
    assert name not in names


def test_a_copy_is_served_when_the_question_has_its_word_or_year(ranker):
    copies = (
        "frozen_vehicles: id plate model mileage depot_id \n vehicles_2019: id plate model mileage depot_id"
    )
    source = ranker.index(catalog(FLEET + copies))

    assert ranker.names("Mileage of frozen vehicles", source)[0] == "frozen_vehicles"
    assert ranker.names("Mileage of vehicles in 2019", source)[0] == "vehicles_2019"


@pytest.mark.parametrize(
    ("tables", "use"),
    [
        ("product: id name \n product_type: id name", {}),
        ("site: id street city zip \n billing_site: id* street city zip \n bills: site>billing_site", {}),
        ("site: id street city zip \n site_v2: id street city zip", {"site_v2": 9, "site": 2}),
        ("site: id street city zip \n dim_site: id street city zip", {}),
        ("genes_chr1: id start stop strand \n genes_chr17: id start stop strand", {}),
        ("site: id street city zip \n site_v2: id street city zip", {}),
        ("site: id street city zip \n new_site: id street city zip", {}),
        ("site: id street city zip \n site_cleaned: id street city zip", {}),
        ("public.site: id street city zip \n analytics.site: id street city zip", {}),
        ("site: id street city zip \n site_by_use: id street city zip purpose area", {}),
        ("eu.site: id street city zip \n us.site: id street city zip", {}),
    ],
)
def test_look_alikes_that_are_no_copies(tables, use):
    counts = {table_name(name): count for name, count in use.items()}

    assert find_copies(catalog(tables).by_name, counts) == {}


def test_a_join_into_a_copy_leads_to_its_original(ranker):
    source = ranker.index(
        catalog(f"{FLEET} raw.depots: id city capacity manager \n raw.audits: depot_id grade")
    )

    ranking = ranker.rank("Audit grade by depot city", source, limit=2)

    assert written(ranking.joins) == {"raw.audits.depot_id = depots.id"}


def changed(source, **tables):
    return replace(source, tables=tuple(replace(each, **tables.get(each.name, {})) for each in source.tables))


@pytest.mark.parametrize(
    ("name", "rows", "original_rows", "is_copy"),
    [
        ("site_jm", 900, 1000, True),
        ("site_jm", 1500, 1000, False),
        ("site_archive", 1500, 1000, True),
        ("site_tmp", 1500, 0, False),
        ("site_v1", None, None, True),
        ("site_new_backup", None, None, True),
    ],
)
def test_a_table_that_outgrew_its_namesake_is_no_copy(name, rows, original_rows, is_copy):
    source = catalog(f"site: id street city zip \n {name}: id street city zip moved_at")
    source = changed(source, site={"row_estimate": original_rows}, **{name: {"row_estimate": rows}})

    assert bool(find_copies(source.by_name, {})) == is_copy


def test_a_later_version_is_served_and_so_is_a_copy_that_a_metric_uses(ranker):
    columns = "id plate model mileage depot_id"
    source = ranker.index(catalog(f"{FLEET} vehicles_v2: {columns} \n vehicles_jm: {columns}"))
    metric = Vote((TableRef("shop", table_name("vehicles_jm")),), 0.5, "Fleet mileage")

    assert "vehicles_v2" in ranker.names("Mileage by vehicle model", source)
    assert "vehicles_jm" in ranker.names("Mileage by vehicle model", source, votes=[metric])


def test_shards_beside_their_original_are_served_for_their_number(ranker):
    shards = "".join(f"vehicles_{number}: id plate model mileage depot_id\n" for number in range(21, 26))
    source = ranker.index(catalog(FLEET + shards))

    assert "vehicles_25" not in ranker.names("Mileage of vehicles", source)
    assert "vehicles_25" in ranker.names("Mileage of vehicles in release 23", source)


def test_a_short_key_is_no_reference_where_keys_are_spelled_out():
    source = catalog("authors: id name \n books: id author_id \n reviews: id book_id \n logins: id auth_id")

    assert written(build_graph(source).joins) == {
        "books.author_id = authors.id",
        "reviews.book_id = books.id",
    }


@pytest.mark.parametrize(
    ("mart", "question", "is_served"),
    [
        ("trips_enriched", "Trip fares by city", False),
        ("trips_enriched", "Trip fares by city and surcharge", True),
        ("late_trips", "Trip fares by city", True),
    ],
)
def test_a_raw_table_yields_to_a_mart_that_holds_all_that_is_asked(ranker, mart, question, is_served):
    tables = catalog(f"ingest.trips: id fare city miles surcharge \n shop.{mart}: id fare city miles")
    source = ranker.index(tables, built_from={table_name(f"shop.{mart}"): [table_name("ingest.trips")]})

    assert ("ingest.trips" in ranker.names(question, source, terms=["trip"])) == is_served


@pytest.mark.parametrize(("condition", "is_served"), [("", False), ("WHERE miles > 9", True)])
def test_a_table_yields_only_to_a_view_of_all_its_rows(ranker, condition, is_served):
    tables = catalog("ingest.trips: id fare city miles \n shop.v_trips: id fare city miles")
    view = {"kind": "view", "definition": f"SELECT id, fare, city, miles FROM ingest.trips {condition}"}
    source = ranker.index(changed(tables, v_trips=view))

    assert ("ingest.trips" in ranker.names("Trip fares by city", source, terms=["trip"])) == is_served
