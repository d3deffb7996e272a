"""A snapshot follows each change by reading only what changed, and never serves what is gone."""

import gc
import weakref
from queue import SimpleQueue

import numpy as np
import pytest
from django.db import connection, transaction
from django.utils import timezone

from governance.access import acting
from knowledge.content import DictionaryEntry
from retrieval.entries.index import EntryIndex
from retrieval.index import loading, snapshots, versions
from retrieval.index.documents import draft_document
from tests.fixtures import Company
from tests.retrieval.shop import ACTIVE, DDL, GROSS, Shop, codes, keys, term

VIP = term("vip", "VIP customer", "Spends over a thousand quatloos.")


def view(shop):
    with acting(shop.company.system):
        return loading.index_for(shop.company.system, timezone.now())


def test_an_index_made_from_an_earlier_one_equals_a_new_one():
    texts = {"b": "net revenue", "c": "active customer", "d": "gross revenue revenue", "a": "customer churn"}
    b, c, d, a = (
        draft_document(
            DictionaryEntry(key=key, title=title, body=f"{title} by region", synonyms=("revenue",))
        )
        for key, title in texts.items()
    )
    vectors = {each.revision_id: row for each, row in zip((a, b, c, d), np.eye(4, dtype="f"), strict=True)}

    revised = EntryIndex([b, d, a], {a.revision_id: vectors[a.revision_id]}, EntryIndex([b, c, d], vectors))

    def scores(index):
        postings = [index.posting(word) for word in ("revenu", "custom", "region")]
        return [sorted(zip(*each, strict=True)) for each in postings], list(map(index.weight, range(3)))

    assert scores(revised) == scores(EntryIndex([a, b, d], vectors))
    assert revised.vectors.argmax(axis=1).tolist() == [0, 1, 3]
    assert (revised.posting("activ"), revised.rarity(["activ"])) == (None, 1)


def test_an_approval_reads_one_entry_and_keeps_the_tables_index(shop, monkeypatch):
    shop.publish(ACTIVE, GROSS)
    before, read, cite = view(shop), [], snapshots.cite
    monkeypatch.setattr(snapshots, "cite", lambda rows: read.append(len(found := cite(rows))) or found)

    shop.publish(VIP, indexed=False)
    after = view(shop)
    shop.company.run_jobs()

    assert (list(after.entries.by_key), read) == (["active_customer", "gross_revenue", "vip"], [1])
    assert after.schema is before.schema
    assert view(shop) is after


def test_a_change_that_was_rolled_back_or_is_long_past_is_not_missed(shop, monkeypatch):
    shop.publish(ACTIVE)
    with transaction.atomic():
        shop.publish(VIP, indexed=False)
        assert "vip" in view(shop).entries.by_key
        transaction.set_rollback(True)
    shop.publish(GROSS)
    assert list(view(shop).entries.by_key) == ["active_customer", "gross_revenue"]

    monkeypatch.setattr(versions, "_CHANGES_KEPT", 1)
    shop.admin.call("DELETE", "entries/active_customer")
    shop.publish(VIP)
    assert list(view(shop).entries.by_key) == ["gross_revenue", "vip"]

    monkeypatch.setattr(versions, "_ENTRIES_KEPT", 0)
    shop.admin.call("DELETE", "entries/vip")
    assert list(view(shop).entries.by_key) == ["gross_revenue"]


def test_a_replaced_snapshot_is_freed_without_the_collector_which_skips_what_was_loaded(shop):
    shop.publish(ACTIVE, GROSS)
    shop.ask("Gross revenue from active customers")
    old = view(shop)
    parts = [weakref.ref(each) for each in (old, old.entries, old.schema.merged, old.sources["shop"].index)]
    del old

    gc.collect()
    gc.freeze()
    try:
        shop.define("shop", f"{DDL} CREATE TABLE depots (id int);")
        shop.publish(VIP)
        view(shop)
        assert [each() for each in parts] == [None] * 4
    finally:
        gc.unfreeze()


def test_an_old_snapshot_serves_while_it_lacks_only_vectors(shop, monkeypatch):
    fillers = [term(f"code_{number}", f"Code {number}", "Unused.") for number in range(10)]
    shop.admin.call("POST", "imports", {"entries": [VIP, *fillers], "approve": True})
    old = view(shop)
    shop.company.run_jobs()
    monkeypatch.setattr(loading, "behind", behind := SimpleQueue())

    assert (view(shop), behind.get_nowait()) == (old, shop.company.workspace.id)
    assert shop.agent.call("GET", "status")["pending_jobs"] == 1
    shop.admin.call("DELETE", "entries/vip")
    context = shop.ask("VIP customers")
    assert (keys(context), codes(context)) == ([], [])


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_while_a_language_model_is_asked(model, monkeypatch):
    shop, was_open = Shop(Company("shop")), []

    def complete(*_, **__):
        was_open.append(connection.in_atomic_block)
        return '{"question": "Product prices"}'

    monkeypatch.setattr("retrieval.search.restating.complete", complete)

    assert (shop.ask("Was kostet das?")["status"], was_open) == ("ok", [False])
