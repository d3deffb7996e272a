"""Members' attributes, through the API, the command and the console."""

import pytest
from click.testing import CliRunner

from governance.attributes import read_value, write_value
from groundbook.cli import main
from tests.groundbook.console.visiting import signed_in, text_of, url

VIEWER = "members/shop-viewer/attributes"


@pytest.fixture
def api(company):
    return company.api(company.admin)


def test_an_admin_replaces_them_and_each_change_is_audited(company, api):
    given = {"region": ["north", "east", "north"], "store": 7, "mixed": [1, True, "1"]}
    stored = {"region": ["north", "east"], "store": [7], "mixed": [1, True, "1"]}
    assert api.call("PUT", VIEWER, given) == api.call("GET", VIEWER) == stored
    api.call("PUT", VIEWER, stored)
    assert api.call("PUT", VIEWER, {"store": 7, "region": "west"}) == {"store": [7], "region": ["west"]}

    latest, _ = (
        each for each in api.call("GET", "audit")["items"] if each["verb"] == "member.attributes-set"
    )
    assert latest["facts"]["attributes"] == {"mixed": None, "region": ["west"]}
    assert "region north, east → mixed none, region west" in text_of(
        signed_in(company.admin).get(url("audit-log"))
    )


def test_only_an_admin_sets_them_and_others_read_only_their_own(company, api):
    api.call("PUT", VIEWER, {"region": "north"})
    own, admins_agent = company.api(company.viewer), company.api(company.admin, agent="assistant")
    assert own.call("GET", VIEWER) == {"region": ["north"]}
    for other in (company.api(company.reviewer), admins_agent):
        assert other.send("GET", VIEWER).status_code == 403
    for caller in (own, admins_agent, company.api(company.admin, read_only=True)):
        assert caller.send("PUT", VIEWER, {"region": "south"}).status_code == 403
    assert api.send("PUT", "members/nobody/attributes", {}).status_code == 404


def test_bad_input_names_its_cause_and_changes_nothing(api):
    api.call("PUT", VIEWER, {"region": "north"})
    for body, cause in [
        ({"region": []}, "region has no value"),
        ({"region": None}, "must be text"),
        ({"region": 1.5}, "must be text"),
        ({"region": [["north"]]}, "must be text"),
        ({"region": 2**63}, "64 bits"),
        ({"region": "x" * 501}, "longer than 500"),
        ({"region": "a\x00"}, "NUL"),
        ({"region": list(range(1001))}, "at most 1,000 values"),
        ({"sales region": "north"}, "cannot name an attribute"),
        (["north"], "body"),
    ]:
        reply = api.send("PUT", VIEWER, body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (400, True), reply.json()
    assert api.call("GET", VIEWER) == {"region": ["north"]}


def test_a_member_who_is_removed_comes_back_without_them(api):
    api.call("PUT", VIEWER, {"region": "north"})
    api.call("DELETE", "members/shop-viewer")
    api.call("PUT", "members/shop-viewer", {"role": "viewer"})
    assert api.call("GET", VIEWER) == {}


@pytest.mark.parametrize(
    "value", ["north", "São Paulo", 7, -7, "7", "007", True, "true", "", " a ", "a\nb", '"a"', '"', 2**63 - 1]
)
def test_a_value_is_read_as_it_is_written(value):
    line = write_value(value)
    assert "\n" not in line
    assert repr(read_value(line.strip())) == repr(value)


def test_the_command_changes_only_what_it_names(api):
    def command(*words):
        return CliRunner().invoke(main, ["member", "attributes", "shop", "shop-viewer", *words])

    command("region=north", "region=a=b", "store=7", 'zip="10115"')
    assert api.call("GET", VIEWER) == {"region": ["north", "a=b"], "store": [7], "zip": ["10115"]}
    assert (
        command("region=west", "--remove", "store").output == command().output == 'region=west\nzip="10115"\n'
    )
    assert "--remove region" in command("region").output
    assert "no attribute named 'store'" in command("--remove", "store").output


def test_the_console_adds_changes_and_removes_one_at_a_time(company, api):
    client, page = signed_in(company.admin), url("attributes", "shop-viewer")
    api.call("PUT", VIEWER, {"store": 7})

    def opened(query=""):
        return {"opened": client.get(page + query).context["form"]["opened"].value()}

    client.post(page, opened() | {"name": "region", "values": "north\r\n\r\n east \r\n"})
    assert api.call("GET", VIEWER) == {"store": [7], "region": ["north", "east"]}
    assert "region: north, east · store: 7" in text_of(client.get(url("members")))
    assert "cannot name an attribute" in text_of(client.post(page, {"name": "a b", "values": "x"}))

    form = opened("?name=region") | {"name": "region", "values": "north"}
    api.call("PUT", VIEWER, {"store": 7, "region": "south"})
    assert "Someone set this to south meanwhile" in text_of(client.post(page, form))
    client.post(page, form | opened("?name=region"))
    client.post(url("remove-attribute", "shop-viewer"), {"name": "store"})
    assert api.call("GET", VIEWER) == {"region": ["north"]}
