from dataclasses import replace

import environ
import httpx
import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from core.accounts.models import AuditEvent, Invitation, User
from core.accounts.sso.configuration import Provider, read_providers
from tests.support.identity import CLIENT_ID, SECRET, IdentityProvider, reply

either = pytest.mark.parametrize("way", ["github", "oidc"])


@pytest.fixture
def provider(db, settings):
    provider = IdentityProvider()
    settings.SSO_PROVIDERS = [
        Provider("github", "GitHub", provider.url, CLIENT_ID, SECRET, ("other-org", "example-org")),
        Provider("oidc", "Example ID", provider.url, CLIENT_ID, SECRET, ("example.com",)),
    ]
    yield provider
    provider.server.stop()


def callback_for(browser, way, query=""):
    started = browser.get(f"/sso/{way}/{query}")
    return httpx.get(started.url, trust_env=False, verify=False).headers["Location"]


def arrive(way, query=""):
    browser = Client()
    return browser.get(callback_for(browser, way, query), follow=True)


def who(page):
    return page.wsgi_request.user.username or None


@either
def test_a_colleague_joins_as_a_viewer_and_is_the_same_member_after_a_rename(provider, way):
    page = arrive(way, "?next=/signs/sign/")
    assert (who(page), page.wsgi_request.path) == ("dev-a", "/signs/sign/")
    assert page.client.session.get_expiry_age() <= 24 * 60 * 60
    provider.login, provider.email = "renamed", "renamed@example.com"
    assert who(arrive(way)) == "dev-a"
    member = User.objects.get()
    assert (member.role, member.email, member.has_usable_password()) == ("viewer", "dev-a@example.com", False)
    assert AuditEvent.objects.filter(action="signed in").count() == 2


@pytest.mark.parametrize("memberships", [{}, {"example-org": "pending"}, {"example-org-2": "active"}])
def test_whoever_has_left_the_organisation_stays_out(provider, memberships):
    arrive("github")
    provider.memberships = memberships
    page = arrive("github")
    assert (who(page), "Only members of other-org or example-org" in page.text) == (None, True)
    assert AuditEvent.objects.first().action == "sign-in failed"


@pytest.mark.parametrize(
    "outsider",
    [
        {"verified": False},
        {"email": "dev@notexample.com"},
        {"email": "dev@example.com.example.org"},
        {"email": "dev@sub.example.com"},
        {"email": None},
        {"claims": {"aud": "another app"}},
        {"claims": {"exp": 1}},
        {"claims": {"iss": "another issuer"}},
        {"claims": {"sub": "somebody else"}},
    ],
    ids=str,
)
def test_only_a_verified_address_in_the_domain_gets_in(provider, outsider):
    vars(provider).update(outsider)
    assert (who(arrive("oidc")), User.objects.count()) == (None, 0)


def test_a_private_google_account_with_a_work_address_stays_out(provider, monkeypatch):
    monkeypatch.setattr("core.accounts.sso.adapter.GOOGLE", provider.issuer)
    assert who(arrive("oidc")) is None
    provider.claims = {"hd": "example.com"}
    assert who(arrive("oidc")) == "dev-a"


def test_a_provider_that_never_says_verified_can_be_trusted(provider, settings):
    provider.verified = None
    settings.SSO_PROVIDERS = [replace(settings.SSO_PROVIDERS[1], trust_email=True)]
    assert who(arrive("oidc")) == "dev-a"


@either
def test_a_verified_address_finds_its_member_once(provider, colleague, way):
    provider.email = "Colleague@example.com"
    assert who(arrive(way)) == "colleague"
    provider.id = 8
    assert who(arrive(way)) is None


def test_neither_a_name_nor_an_unverified_address_takes_over_a_member(provider, colleague):
    provider.login, provider.email, provider.verified = "colleague", colleague.email, False
    assert who(arrive("github")) == "colleague-2"
    assert User.objects.get(username="colleague-2").email == ""


def test_the_same_id_on_another_server_is_another_person(provider, settings):
    arrive("github")
    other = IdentityProvider()
    other.login, other.email = "dev-b", "dev-b@example.com"
    settings.SSO_PROVIDERS = [replace(settings.SSO_PROVIDERS[0], url=other.url)]
    assert who(arrive("github")) == "dev-b"
    other.server.stop()


@either
def test_a_deactivated_member_stays_out(provider, cli, way):
    arrive(way)
    cli("member", "deactivate", "dev-a")
    page = arrive(way)
    assert (who(page), "deactivated" in page.text) == (None, True)


def test_an_invitation_sets_the_role_and_can_be_required(provider, cli, settings):
    settings.SSO_ROLE = "none"
    assert "You need an invitation" in arrive("oidc").text
    group = Group.objects.create(name="billing")
    cli("member", "invite", "--email", provider.email, "--role", "reviewer", "--group", "billing")
    member = arrive("oidc").wsgi_request.user
    assert (member.role, member.groups.get(), Invitation.objects.get().state) == (
        "reviewer",
        group,
        "accepted",
    )


@either
def test_a_callback_works_only_in_the_browser_that_started_it(provider, way):
    assert who(Client().get(callback_for(Client(), way), follow=True)) is None


def test_next_cannot_lead_to_another_site(provider, client):
    assert client.get(callback_for(client, "oidc", "?next=//example.org/")).url == "/"


@pytest.mark.parametrize(
    ("way", "path", "answer"),
    [
        ("oidc", "/.well-known/openid-configuration", reply({}, 503)),
        ("oidc", "/.well-known/openid-configuration", reply({})),
        ("oidc", "/login/oauth/access_token", reply({"error": "invalid_client"}, 401)),
        ("oidc", "/me", reply(b"<html>")),
        ("github", "/api/v3/user", None),
        ("github", "/api/v3/user/memberships/orgs/example-org", reply({}, 500)),
    ],
)
def test_a_failing_provider_gives_a_message(provider, client, way, path, answer):
    provider.broken[path] = answer
    page = client.get("/sso/oidc/", follow=True) if "well-known" in path else arrive(way)
    assert (who(page), "failed. The server" in page.text) == (None, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"DOMAINS": " , "}, "set SIGNBOOK_SSO_OIDC_DOMAINS"),
        ({"CLIENT_SECRET": ""}, "set SIGNBOOK_SSO_OIDC_CLIENT_SECRET"),
        ({"URL": "http://id.example.com"}, "must start with https://"),
    ],
)
def test_a_provider_cannot_be_set_up_without_its_limit_or_secret(monkeypatch, change, cause):
    complete = {"CLIENT_ID": "a", "CLIENT_SECRET": "b", "URL": "http://127.0.0.1", "DOMAINS": "example.com"}
    for name, value in (complete | change).items():
        monkeypatch.setenv(f"SIGNBOOK_SSO_OIDC_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=cause):
        read_providers(environ.Env())


def test_the_real_server_signs_a_browser_in_from_its_environment(installation, page):
    provider = IdentityProvider()
    values = {"CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": SECRET, "URL": provider.url, "DOMAINS": "@Example.com"}
    with installation.serve(
        **{f"SIGNBOOK_SSO_OIDC_{name}": value for name, value in values.items()}
    ) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Sign in with single sign-on").click()
        page.wait_for_url(f"{server.url}/")
    provider.server.stop()
    assert [member["username"] for member in installation.json("member", "list")] == ["dev-a"]
