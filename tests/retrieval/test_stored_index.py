"""Jobs build the table index, and processes only load it."""

import pytest
from django.utils import timezone

from governance.access import acting
from matching.embedders import OnnxEmbedder
from retrieval.following import warm_up
from retrieval.index import loading, segments, sources
from retrieval.models import StoredSegment
from tests.retrieval.shop import DDL, codes, tables, term

DEPOTS = "CREATE TABLE depots (id int, city text, pallets int);"


@pytest.fixture
def built(monkeypatch):
    """The tables of each segment that is built."""
    made, builder = [], segments.SegmentBuilder

    def spy(catalog, *rest):
        made.append([table.name for table in catalog.tables])
        return builder(catalog, *rest)

    monkeypatch.setattr(segments, "SegmentBuilder", spy)
    return made


def push(shop, ddl):
    """Without running its jobs."""
    shop.admin.call("PUT", "sources/shop/ddl", {"dialect": "postgres", "ddl": ddl})


def test_neither_a_new_process_nor_an_approval_builds_anything(shop, built):
    loading._snapshots.clear()
    assert tables(shop.ask("Product prices"))[0] == "products"

    shop.publish(term("skus", "Widgets", "All we sell.", topic="table", table="products"))

    assert (tables(shop.ask("How many widgets?"))[0], built) == ("products", [])


def test_a_small_change_is_indexed_by_itself_at_once(shop, built, monkeypatch):
    monkeypatch.setattr(sources, "SMALL_CHANGE", 10)
    before = timezone.now()
    push(shop, DDL.replace("phone text, ", "") + DEPOTS)

    now = shop.ask("Pallets by depot, and the phone of customers")

    assert ({"depots", "customers"} <= set(tables(now)), "phone" in now["text"]) == (True, False)
    assert built == [["customers", "depots"]]
    shop.company.run_jobs()
    then = shop.ask("The phone of customers", as_of=before.isoformat())
    assert ("phone" in then["text"], "depots" in then["text"]) == (True, False)


@pytest.mark.parametrize("small_change", [4, 100])
def test_new_shards_and_tables_are_told_truly_before_their_job(shop, monkeypatch, small_change):
    monkeypatch.setattr(sources, "SMALL_CHANGE", small_change)
    shards = [f"CREATE TABLE visits_{year} (customer_id int, page text);" for year in (2024, 2025, 2026)]
    shop.define("shop", DDL + "".join(shards[:2]))
    push(shop, DDL + "".join(shards) + "CREATE TABLE calls (customer_id int, minutes int);")

    context = shop.ask("Visits and calls in 2026", max_tables=2)

    assert (set(tables(context)), context["joins"]) == ({"visits_2026", "calls"}, [])
    assert "stands for 3 tables" in context["text"]
    found = shop.agent.call("GET", "browse?query=visits_2024")["items"][0]
    assert (found["name"], "visits_2024" in found["summary"]) == ("visits_2026", True)


def test_after_a_large_change_the_old_index_serves_less_what_is_gone(shop, built, monkeypatch):
    monkeypatch.setattr(sources, "SMALL_CHANGE", 2)
    push(shop, DDL[: DDL.index("CREATE TABLE refunds")] + DEPOTS)

    meanwhile = shop.ask("Refunds and depots of orders")

    assert (tables(meanwhile)[0], built, "not-indexed" in codes(meanwhile)) == ("orders", [], True)
    assert "still being indexed" in shop.agent.send("GET", "browse").json()["detail"]
    assert not {"refunds", "depots"} & set(meanwhile["text"].replace(",", " ").split())
    shop.company.run_jobs()
    assert (tables(done := shop.ask("Pallets by depot"))[0], codes(done)) == ("depots", [])


def test_tables_are_found_by_words_before_their_vectors_exist(shop, monkeypatch):
    monkeypatch.setattr(sources, "SMALL_CHANGE", 0)
    answers, embed = [], OnnxEmbedder.embed

    def ask_first(self, texts):
        if not answers:
            answers.append(None)
            answers.append(shop.ask("Pallets by depot"))
        return embed(self, texts)

    push(shop, DDL + DEPOTS)
    monkeypatch.setattr(OnnxEmbedder, "embed", ask_first)
    shop.company.run_jobs()

    assert (tables(answers[1])[0], codes(answers[1])) == ("depots", ["words-only"])


def test_an_index_of_another_format_is_built_again(shop, company, monkeypatch):
    monkeypatch.setattr(sources, "SMALL_CHANGE", 0)
    with acting(company.system):
        StoredSegment.objects.update(format=0, arrays=b"unreadable")
    loading._snapshots.clear()

    assert "not-indexed" in codes(shop.ask("Product prices"))
    company.run_jobs()
    assert tables(shop.ask("Product prices"))[0] == "products"


def test_values_that_turn_out_sensitive_leave_the_index_at_once(shop, company):
    column = {"name": "diagnosis", "type": "text", "values": ["zygomycosis"]}
    catalog = {"name": "clinic", "dialect": "postgres", "tables": [{"name": "visits", "columns": [column]}]}
    shop.admin.call("PUT", "sources/clinic/catalog", catalog)
    company.run_jobs()
    assert tables(shop.ask("zygomycosis"))[0] == "visits"

    marked = term(
        "private", "Private", "", topic="column", table="visits", column="diagnosis", sensitive=True
    )
    shop.publish(marked | {"source": "clinic"}, indexed=False)

    with acting(company.system):
        assert (
            "zygomycosis"
            not in loading.index_for(company.system, timezone.now()).schema.vocabulary.words_in_use
        )
    company.run_jobs()
    with acting(company.system):
        assert not any(b"zygomycosis" in bytes(row.arrays) for row in StoredSegment.objects.all())


def test_a_warmed_process_loads_nothing_for_its_first_question(shop, monkeypatch):
    loading._snapshots.clear()
    warm_up()
    monkeypatch.setattr(loading, "take_snapshot", None)

    assert tables(shop.ask("Product prices"))[0] == "products"
