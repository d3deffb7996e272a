"""Random queries under random rules and policies give what they give on a copy without those rows."""

import os
from collections import Counter
from random import Random
from urllib.parse import urlsplit

import pytest

from tests.querying import chain
from tests.querying.random_queries import Queries
from tests.querying.warehouse import ENGINES, connect, create, engine_for, run

SEEDS = range(max(1, int(os.environ.get("METRIC_SEEDS", "0")) // 10))
QUERIES = 40


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dialect", ENGINES)
def test_a_query_gives_what_it_would_with_the_rows_deleted(dialect, seed, company, request, tmp_path):
    random = Random(f"{dialect} {seed}")
    rows, filters = chain.rows_from(random), random.sample(chain.FILTERS, random.randint(2, 4))
    url = create(dialect, request, tmp_path, ";".join([chain.DDL, *chain.inserts(rows, dialect), ""]))
    admin = connect(company, url, *(each.entry(f"rule-{number}") for number, each in enumerate(filters)))
    admin.call("PUT", f"members/{company.editor.member.name}/attributes", chain.ATTRIBUTES)
    agent = company.api(company.agent)
    schema = {"postgres": "public", "mysql": urlsplit(url).path[1:]}.get(dialect, "main")
    queries, changed = Queries(random, dialect, schema), 0

    with engine_for(dialect, request) as copy:
        for statement in [
            *chain.DDL.split(";"),
            *chain.inserts(chain.without_their_rows(rows, filters), dialect),
        ]:
            copy.execute(statement)
        for sql in (queries.query() for _ in range(QUERIES)):
            expected = counted(copy.execute(sql.replace(f"{schema}.", "")).fetchall())
            reply = run(agent, sql, max_rows=10_000)
            assert reply.status_code == 200, (sql, reply.json())
            answer = reply.json()
            assert (counted(answer["rows"]), answer["waived"]) == (expected, []), (sql, answer["sql"])
            again = run(agent, answer["sql"], max_rows=10_000).json()
            assert counted(again.get("rows", ())) == expected, (answer["sql"], again.get("detail"))
            changed += bool(answer["applied"])
    assert changed > QUERIES / 4


def counted(rows):
    return Counter(tuple(None if value is None else int(value) for value in row) for row in rows)
