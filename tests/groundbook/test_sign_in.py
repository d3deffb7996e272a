"""Passwords are throttled, and single sign-on works against a real provider on loopback."""

import re
from importlib import import_module, reload

import httpx2
import oidc_provider_mock
import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.urls import clear_url_caches, reverse

from governance import actions
from governance.access import acting
from groundbook import single_sign_on
from groundbook.console import signup_links
from tests.governance.knowledge import do
from tests.groundbook.console.visiting import signed_in, text_of, url

PASSWORD = "a long enough phrase"


def test_guessing_locks_that_account_out_from_that_address(company, client, settings):
    actions.set_password(company.editor.member.user, PASSWORD)

    def sign_in(password, address="127.0.0.1"):
        form = {"username": "shop-editor", "password": password}
        return client.post(reverse("console:sign-in"), form, REMOTE_ADDR=address).status_code

    for _ in range(settings.AXES_FAILURE_LIMIT):
        sign_in("a guess")
    assert sign_in(PASSWORD) == 429
    assert sign_in(PASSWORD, "127.0.0.2") == 302


def test_pages_carry_a_content_security_policy(db, client):
    policy = client.get(reverse("console:sign-in"))["Content-Security-Policy"]
    assert "script-src 'self' 'unsafe-eval'" in policy
    assert "frame-ancestors 'none'" in policy


@pytest.fixture
def provider(settings, monkeypatch):
    """Configured through the environment, as an operator does it."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # the provider runs without TLS
    with oidc_provider_mock.run_server_in_thread() as server:
        url = f"http://localhost:{server.server_port}"
        published = httpx2.get(f"{url}/.well-known/openid-configuration", timeout=60).json()
        variables = {
            "ISSUER": published["issuer"],
            "CLIENT_ID": "groundbook",
            "CLIENT_SECRET": "secret",
            "AUTHORIZATION_URL": published["authorization_endpoint"],
            "TOKEN_URL": published["token_endpoint"],
            "USERINFO_URL": published["userinfo_endpoint"],
            "JWKS_URL": published["jwks_uri"],
            "ATTRIBUTES": "region, store=https://shop.example/store",
            "SCOPES": "profile",
        }
        for name, value in variables.items():
            monkeypatch.setenv(f"GROUNDBOOK_OIDC_{name}", value)
        for name, value in vars(reload(import_module("groundbook.settings.security"))).items():
            if name.startswith(("OIDC_", "LOGIN_", "AUTHENTICATION_", "AXES_WHITELIST_")):
                setattr(settings, name, value)
        reload(import_module(settings.ROOT_URLCONF))
        clear_url_caches()
        yield url


def sign_on(client, provider, subject="someone", start=None, **claims):
    """The name of the account that ends up signed in."""
    httpx2.put(f"{provider}/users/{subject}", json=claims, timeout=60).raise_for_status()
    to_provider = client.get(start or reverse("oidc_authentication_init"))["Location"]
    client.get(httpx2.post(to_provider, data={"sub": subject}, timeout=60).headers["Location"])
    return get_user(client).username


def test_a_verified_address_makes_the_first_link_and_no_other(company, provider):
    editor = {"email": "Shop-Editor@example.com", "email_verified": True}
    assert sign_on(Client(), provider, email="stranger@example.com", email_verified=True) == ""
    assert sign_on(Client(), provider, **editor | {"email_verified": False}) == ""
    assert sign_on(Client(), provider, **editor) == "shop-editor"

    assert sign_on(Client(), provider, email="shop-admin@example.com", email_verified=True) == "shop-editor"
    successor = Client()
    assert sign_on(successor, provider, "successor", **editor) == ""
    assert "linked to someone else" in text_of(successor.get(url("home"), follow=True))

    actions.unlink_identities(company.editor.member.user)
    assert sign_on(successor, provider, "successor", **editor) == "shop-editor"
    do(company.admin, actions.remove_member, "shop-editor")
    assert sign_on(Client(), provider, "successor", **editor) == ""


def test_the_sign_in_pages_button_leads_through_the_provider_to_the_page_that_was_asked_for(
    company, provider
):
    client, claims = Client(), {"email": "shop-editor@example.com", "email_verified": True}
    httpx2.put(f"{provider}/users/someone", json=claims, timeout=60).raise_for_status()
    page = text_of(client.get(url("entries"), follow=True))
    button = re.search(r'href="([^"]+)">Sign in with single sign-on', page)[1]

    consent = httpx2.post(client.get(button)["Location"], data={"sub": "someone"}, timeout=60)

    assert client.get(consent.headers["Location"], follow=True).context["title"] == "Entries"


def test_entra_vouches_for_an_address_by_its_own_claim(company, provider, settings):
    settings.AXES_FAILURE_LIMIT = 1  # colleagues share an IP address, and these failures must not lock it out
    assert sign_on(Client(), provider, email="shop-editor@example.com") == ""
    assert sign_on(Client(), provider, email="shop-editor@example.com", xms_edov=False) == ""
    assert sign_on(Client(), provider, email="shop-editor@example.com", xms_edov=True) == "shop-editor"


def test_a_signed_in_member_links_without_an_address(company, provider):
    client = signed_in(company.editor)
    link = client.get(url("password")).context["link"]

    sign_on(client, provider, start=reverse("oidc_authentication_init") + "?link=guess")
    assert sign_on(Client(), provider) == sign_on(Client(), provider, start=link) == ""

    sign_on(client, provider, start=link)
    assert sign_on(Client(), provider) == "shop-editor"
    assert "Link single sign-on" not in text_of(client.get(url("password")))


def test_an_invitation_links_once(company, provider):
    User.objects.update(email="")
    company.viewer.member.user.refresh_from_db()
    invitation = do(company.admin, signup_links.invite, company.viewer.member)
    first, second = Client(), Client()
    links = [each.get(invitation, follow=True).context["link"] for each in (first, second)]
    assert not signup_links.anyone_can_sign_in()

    assert sign_on(first, provider, start=links[0]) == "shop-viewer"
    assert signup_links.anyone_can_sign_in()
    actions.unlink_identities(company.viewer.member.user)
    assert sign_on(second, provider, "another", start=links[1]) == ""


def test_a_token_from_another_issuer_is_refused(company, client, provider, settings):
    settings.OIDC_ISSUER = "https://other.example"
    assert sign_on(client, provider, email="shop-editor@example.com", email_verified=True) == ""


EDITOR = {"email": "shop-editor@example.com", "email_verified": True}
ATTRIBUTES = "members/shop-editor/attributes"


def test_claims_decide_their_attributes_at_each_sign_in(company, rival, provider):
    api = company.api(company.admin)
    api.call("PUT", ATTRIBUTES, {"region": "south", "level": 3})
    with acting(rival.system):
        actions.add_member(rival.system, "shop-editor", rival.viewer.member.role)

    sign_on(Client(), provider, **EDITOR, region=["north", "east"], **{"https://shop.example/store": 7})
    claimed = {"region": ["north", "east"], "store": [7]}
    assert api.call("GET", ATTRIBUTES) == claimed | {"level": [3]}
    assert rival.api(rival.admin).call("GET", ATTRIBUTES) == claimed
    assert api.call("PUT", ATTRIBUTES, {"level": 4}) == claimed | {"level": [4]}
    assert "Single sign-on decides region" in api.send("PUT", ATTRIBUTES, {"region": "all"}).json()["detail"]
    assert "From single sign-on" in text_of(signed_in(company.admin).get(url("attributes", "shop-editor")))

    # One claim is withdrawn, and the other is nothing that an attribute can hold.
    assert sign_on(Client(), provider, region={"all": True}) == "shop-editor"
    assert api.call("GET", ATTRIBUTES) == {"level": [4]}
    assert api.send("PUT", ATTRIBUTES, {"store": 7}).status_code == 409
    verbs = [each["verb"] for each in api.call("GET", "audit")["items"]]
    assert verbs.count("member.attributes-claimed") == 2


def test_a_claim_that_the_id_token_lacks_is_taken_from_the_user_info(company, provider, monkeypatch):
    verify = single_sign_on.Backend.verify_token

    def without_region(self, token, **options):
        return {name: claim for name, claim in verify(self, token, **options).items() if name != "region"}

    monkeypatch.setattr(single_sign_on.Backend, "verify_token", without_region)
    assert "scope=openid+email+profile" in Client().get(reverse("oidc_authentication_init"))["Location"]
    sign_on(Client(), provider, **EDITOR, region="north")
    assert company.api(company.editor).call("GET", ATTRIBUTES) == {"region": ["north"]}


def test_a_claim_needs_a_plain_name_to_be_an_attribute(provider, monkeypatch):
    monkeypatch.setenv("GROUNDBOOK_OIDC_ATTRIBUTES", "custom:region")
    with pytest.raises(ImproperlyConfigured, match="NAME=CLAIM"):
        reload(import_module("groundbook.settings.security"))
