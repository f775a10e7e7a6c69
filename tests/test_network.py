"""Signbook as a browser and a TLS proxy see it."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from core.repos.models import Repository
from dashboard.demo.repositories import STOREFRONT
from tests.support.browser import PASSWORD
from tests.support.programs import free_port

HOST = "signbook.example.com"


def test_the_deployment_check_is_clean_with_an_https_url(installation):
    manage = Path(__file__).parents[1] / "manage.py"
    checked = subprocess.run(
        [sys.executable, manage, "check", "--deploy", "--fail-level", "WARNING"],
        env=installation.env | {"SIGNBOOK_PUBLIC_URL": f"https://{HOST}"},
        capture_output=True,
        text=True,
    )
    assert checked.stdout.strip() == "System check identified no issues (0 silenced).", checked.stderr


def test_behind_a_tls_proxy(installation):
    port = free_port()
    token = installation.run("token", "create", "ci", "--role", "admin").stdout.strip()
    from_proxy = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.1"}
    with (
        installation.serve("--port", port, SIGNBOOK_PUBLIC_URL=f"https://{HOST}"),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        api = {"Authorization": f"Bearer {token}"}
        link = client.post("/api/v1/invitations", json={}, headers=api).json()["link"]
        path = link.removeprefix(f"https://{HOST}")
        assert client.get(path).headers["Location"] == link
        assert client.get(path, headers=from_proxy | {"Host": "other.example.com"}).status_code == 400

        form = client.get(path, headers=from_proxy)
        csrf = re.search(r'csrfmiddlewaretoken" value="(\w+)', form.text)[1]
        account = {"username": "a", "password1": PASSWORD, "password2": PASSWORD, "csrfmiddlewaretoken": csrf}
        browser = from_proxy | {"Cookie": form.headers["Set-Cookie"].partition(";")[0]}
        forged = client.post(path, data=account, headers=browser | {"Origin": "https://other.example.com"})
        joined = client.post(path, data=account, headers=browser | {"Origin": f"https://{HOST}"})
        (event,) = client.get("/api/v1/audit?action=signed+in", headers=api).json()["items"]

    assert (forged.status_code, joined.status_code) == (403, 302)
    assert ["; Secure" in cookie for cookie in joined.headers.get_list("Set-Cookie")] == [True, True]
    assert joined.headers["Strict-Transport-Security"].startswith("max-age=15552000")
    assert joined.headers["X-Frame-Options"] == "DENY"
    assert event["note"].endswith("from 192.0.2.1.")


@pytest.mark.parametrize(
    "path", ["/login/", "/api/v1/me", "/healthz", "/nowhere", "/static/signbook/icon.svg"]
)
def test_every_kind_of_reply_carries_the_policy(db, client, path):
    assert "frame-ancestors 'none'" in client.get(path)["Content-Security-Policy"]


def test_the_main_pages_work_under_the_policy_and_an_inline_script_does_not(visit, live_server, load_demo):
    """The `page` fixture fails on any violation."""
    load_demo()
    page = visit("/", "admin")
    shop = Repository.objects.get(name=STOREFRONT)
    rows = [shop.patterns.first(), shop.sessions.first()]
    others = ["/review/", "/reports/", "/signs/sign/", "/auth/group/add/", "/api/v1/docs"]
    for path in [*(row.get_absolute_url() for row in rows), *others]:
        assert page.goto(live_server.url + path).ok, path
    page.get_by_text("/api/v1/members").first.wait_for()

    unwatched = page.context.browser.new_page()
    unwatched.goto(f"{live_server.url}/login/")
    inject = "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))"
    unwatched.evaluate(inject)
    assert unwatched.evaluate("window.ran") is None
    unwatched.close()
