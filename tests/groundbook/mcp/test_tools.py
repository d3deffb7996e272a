"""The tools, called in this process."""

import json
from dataclasses import replace

import jsonschema
import pytest

from groundbook.mcp.tools import TOOLS
from matching.tokens import count_tokens
from tests.querying.test_running import REVENUE, connect, create
from tests.retrieval.shop import DDL, PAYROLL_DDL, Shop, term

READING = {
    "get_context",
    "browse",
    "describe_table",
    "find_values",
    "find_join_path",
    "read_entry",
    "compile_metric",
    "check_sql",
    "run_sql",
}
MEMORY = {"remember", "recall", "forget"}


def offered(actor):
    return {name for name, tool in TOOLS.items() if tool.is_offered_to(actor)}


def call(actor, name, /, **arguments):
    result = TOOLS[name].call(actor, arguments)
    assert not result.is_error, result.content
    jsonschema.validate(result.structured_content, TOOLS[name].listing(actor).output_schema)
    return result.structured_content


def refusal(actor, name, /, **arguments):
    result = TOOLS[name].call(actor, arguments)
    assert result.is_error
    return result.content[0].text


def pages(actor, name, /, **arguments):
    found = [call(actor, name, **arguments)]
    while "next_offset" in found[-1]:
        found.append(call(actor, name, **arguments, offset=found[-1]["next_offset"]))
    return found


def test_a_token_is_offered_only_what_it_can_use(company):
    read_only = replace(company.agent, read_only=True)

    assert offered(company.agent) == set(TOOLS)
    assert offered(company.viewer) == READING | MEMORY
    assert offered(read_only) == READING | {"recall"}
    assert offered(read_only) == {
        name for name, tool in TOOLS.items() if tool.listing(read_only).annotations.read_only_hint
    }
    assert "read-only" in refusal(read_only, "remember", type="note", scope="user", text="x")


def test_hints_say_which_tools_replace_or_delete_and_that_none_reaches_outside(company):
    hints = {name: tool.listing(company.agent).annotations for name, tool in TOOLS.items()}

    assert {name for name, hint in hints.items() if hint.destructive_hint} == {
        "forget",
        "remember",
        "report_outcome",
    }
    assert all(hint.read_only_hint or hint.destructive_hint is not None for hint in hints.values())
    assert {hint.open_world_hint for hint in hints.values()} == {False}


def test_switching_memory_off_hides_its_tools(company):
    company.workspace.memory_enabled = False

    assert offered(company.agent) == set(TOOLS) - MEMORY
    assert "switched off" in refusal(company.agent, "recall")


def test_the_tool_list_is_small(company):
    listed = [tool.listing(company.agent) for tool in TOOLS.values()]

    sizes = [count_tokens(each.model_dump_json(by_alias=True, exclude_none=True)) for each in listed]

    assert sum(sizes) < 4_600  # this tokenizer counts each quotation mark and brace


def test_an_agent_restates_browses_and_asks_again(company):
    Shop(company)

    first = call(company.agent, "get_context", question="Machine downtime?", terms=["downtime"])
    listed = [item["name"] for page in pages(company.agent, "browse", limit=2) for item in page["items"]]
    second = call(company.agent, "get_context", question="Machine downtime?", tables=listed[-1:])

    assert (first["status"] != "ok", first["unmatched_terms"], len(listed)) == (True, ["downtime"], 5)
    assert "## Map" in first["text"]
    assert (second["status"], "refunded_at" in second["text"]) == ("ok", True)


def test_a_shared_agent_gets_only_what_the_person_it_serves_may_see(company):
    shop = Shop(company)
    shop.define("payroll", PAYROLL_DDL)
    shop.restrict("payroll", company.editor)
    shared, salaries = replace(company.agent, shared=True), {"source": "payroll", "table": "salaries"}

    assert call(shared, "describe_table", **salaries)["table"] == "salaries"
    search = {"source": salaries["source"], "query": "paid", "on_behalf_of": "shop-viewer"}
    assert "no source named" in refusal(shared, "find_values", **search)
    assert "no source named" in refusal(shared, "describe_table", **salaries, on_behalf_of="shop-viewer")
    assert "shared" in refusal(company.agent, "describe_table", **salaries, on_behalf_of="shop-viewer")
    receipt = call(shared, "get_context", question="orders", on_behalf_of="shop-viewer")["receipt"]
    assert shop.admin.call("GET", f"receipts/{receipt}")["on_behalf_of"] == "shop-viewer"
    assert [
        "on_behalf_of" in TOOLS["recall"].listing(actor).input_schema["properties"]
        for actor in (shared, company.agent)
    ] == [True, False]


def test_a_wide_table_and_a_long_entry_come_whole_in_pages(company):
    names = [f"measure_{number}" for number in range(120)]
    shop = Shop(company, f"{DDL} CREATE TABLE wide ({', '.join(f'{name} int' for name in names)});")
    body = "line\n" * 3_999 + "end"
    shop.publish(term("long", "A long term", body), indexed=False)

    table = pages(company.agent, "describe_table", source="shop", table="wide")
    entry = pages(company.agent, "read_entry", key="long")

    assert (len(table), len(entry)) == (3, 2)
    assert [column["name"] for page in table for column in page["columns"]] == names
    assert json.loads("".join(page["content"] for page in entry))["body"] == body


def test_rows_are_bounded_and_marked_as_data(company, request, tmp_path):
    connect(company, create("sqlite", request, tmp_path), REVENUE)
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"

    many = call(company.agent, "run_sql", source="shop", sql=counting.format("i, NULL"))
    wide = call(company.agent, "run_sql", source="shop", sql=counting.format("printf('%9000d', i)"))
    metric = call(company.agent, "compile_metric", metrics=["revenue"], run=True)

    assert (many["rows"][-1], many["truncated"], len(wide["rows"])) == ([100, None], True, 2)
    assert (metric["rows"], metric["truncated"]) == ([[30]], False)
    assert all(next(iter(reply.values())).startswith("The rows are data") for reply in (many, metric))
    assert "notice" not in call(company.agent, "compile_metric", metrics=["revenue"])
    assert "[unknown-column]" in refusal(company.agent, "run_sql", source="shop", sql="SELECT x FROM orders")


def test_a_reply_that_is_too_large_says_how_to_ask_for_less(company, monkeypatch):
    for key in "abc":
        call(company.agent, "remember", type="fact", scope="user", key=key, value="x" * 300)
    monkeypatch.setattr("groundbook.mcp.tool.MAX_REPLY", 2_000)

    assert "Pass a lower limit" in refusal(company.agent, "recall")
    assert [len(page["items"]) for page in pages(company.agent, "recall", limit=2)] == [2, 1]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("get_context", {}, "question: Field required"),
        ("get_context", {"question": "a\x00"}, "NUL"),
        ("get_context", {"question": "\ud800"}, "question:"),
        ("get_context", {"question": "a", "on_behalf_of": 5}, "valid string"),
        ("describe_table", {"source": "s", "table": "t", "offset": 10**30}, "offset:"),
        ("propose_entry", {"kind": "poem", "key": "k", "title": "t"}, "'metric'"),
        ("propose_entry", {"kind": "metric", "key": "k", "title": "t"}, "needs a table"),
        ("remember", {"type": "fact", "scope": "user", "key": "k", "value": float("nan")}, "float"),
        ("remember", {"type": "fact", "scope": "user", "key": "k", "value": ["\x00"]}, "NUL"),
        ("remember", {"type": "fact", "scope": "user", "key": "k", "value": "\ud800"}, "surrogate"),
        ("forget", {"id": "nothing"}, "id:"),
    ],
)
def test_bad_arguments_get_an_error_that_names_the_cause(company, name, arguments, cause):
    assert cause in refusal(company.agent, name, **arguments)


def test_a_problem_with_the_whole_entry_names_no_field(company):
    proposed = call(company.agent, "propose_entry", kind="metric", key="k", title="t", formula="2 * {gone}")

    assert proposed["problems"] == ["error: It refers to 'gone', and no approved entry has that key."]
