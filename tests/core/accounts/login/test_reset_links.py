import re
from datetime import datetime, timedelta

import pytest
from django.test import Client
from django.utils import timezone

from core.accounts.login.reset_links import reset_tokens
from core.accounts.models import Attempt, AuditEvent, User
from tests.support.browser import PASSWORD
from tests.support.programs import free_port

NEW = "another long password"


@pytest.fixture
def mail(settings, mailoutbox):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "127.0.0.1", "https://signbook.example.com"
    return mailoutbox


def use(link):
    """Chooses a new password in a new browser, and says whether that signed it in."""
    browser = Client()
    opened = browser.get(re.search(r"/reset-password/\S+?/[\w-]+/", link)[0])
    if opened.status_code == 302:
        browser.post(opened.url, {"new_password1": NEW, "new_password2": NEW})
    return browser.get("/").status_code == 200


def ask(client, email):
    return client.post("/forgot-password/", {"email": email})


def test_a_mailed_link_works_once_and_ends_other_sessions(colleague, client, mail, sign_in):
    elsewhere = sign_in().client
    ask(client, "Colleague@example.com")
    (message,) = mail
    assert (message.to, "https://signbook.example.com/reset-" in message.body) == ([colleague.email], True)
    assert [use(message.body), use(message.body)] == [True, False]
    assert elsewhere.get("/").status_code == 302
    assert (sign_in().status_code, sign_in(password=NEW).status_code) == (200, 302)


def test_the_form_does_not_say_who_is_a_member(colleague, client, mail):
    User.objects.create_user("sso-only", "sso@example.com")
    User.objects.create_user("gone", "gone@example.com", PASSWORD, is_active=False)
    pages = {ask(client, f"{name}@example.com").text for name in ("colleague", "nobody", "sso", "gone")}
    assert (len(pages), len(mail)) == (1, 1)


def test_nobody_can_flood_a_mailbox(colleague, client, mail):
    replies = [ask(client, colleague.email) for _ in range(4)]
    assert (len(mail), "too many attempts" in replies[-1].text) == (3, True)


def test_a_mail_server_that_is_down_is_reported_to_admins(colleague, client, mail, settings):
    settings.EMAIL_BACKEND, settings.EMAIL_PORT = "django.core.mail.backends.smtp.EmailBackend", free_port()
    assert ask(client, colleague.email).status_code == 200
    assert "refused" in AuditEvent.objects.get(action="reset link not sent").note


@pytest.mark.parametrize("missing", ["EMAIL_HOST", "PUBLIC_URL"])
def test_without_mail_the_page_names_the_other_ways(colleague, client, mail, settings, missing):
    setattr(settings, missing, "")
    assert ("signbook member reset-password" in ask(client, colleague.email).text, mail) == (True, [])


def test_an_admin_makes_a_link_on_the_page_or_by_the_api(colleague, client_as, api_as):
    assert use(client_as("admin").post(f"/members/{colleague.pk}/reset-link/").text)
    assert use(api_as("admin").post("/members/colleague/reset-link").json()["link"])
    assert AuditEvent.objects.filter(action="reset link created").count() == 2


def test_the_command_lets_a_locked_out_admin_back_in(colleague, cli, sign_in):
    for _ in range(5):
        sign_in(password="wrong")
    assert use(cli("member", "reset-password", "colleague").stdout)
    assert sign_in(password=NEW).status_code == 302


def test_a_link_dies_after_a_day_or_a_deactivation(colleague, cli, monkeypatch):
    link = cli("member", "reset-password", "colleague").stdout
    with monkeypatch.context() as later:
        later.setattr(reset_tokens, "_now", lambda: datetime.now() + timedelta(hours=25))  # noqa: DTZ005
        assert not use(link)
    cli("member", "deactivate", "colleague")
    assert not use(link)
    cli("member", "reactivate", "colleague")
    assert not use(link)
    assert User.objects.get().check_password(PASSWORD)


def test_a_new_link_cancels_the_one_before(colleague, cli, client, mail):
    first = cli("member", "reset-password", "colleague").stdout
    ask(client, colleague.email)
    assert not use(first)
    last = cli("member", "reset-password", "colleague").stdout
    assert not use(mail[0].body)
    assert use(last)


@pytest.mark.parametrize("removal", [["deactivate"], ["set", "--role", "viewer"]])
def test_an_admin_who_is_removed_cannot_use_a_link_that_they_made(colleague, client_as, cli, removal):
    User.objects.create(username="another-admin", role="admin")
    link = client_as("admin").post(f"/members/{colleague.pk}/reset-link/").text
    cli("member", *removal, "admin-a")
    assert not use(link)


def test_attempts_made_while_the_clock_was_ahead_lock_nobody_out(colleague, sign_in):
    for _ in range(5):
        sign_in(password="wrong")
    Attempt.objects.update(at=timezone.now() + timedelta(days=365))
    assert sign_in().status_code == 302


def test_changing_ones_own_password_is_audited(colleague, sign_in):
    change = {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW}
    sign_in().client.post("/password_change/", change)
    assert AuditEvent.objects.first().action == "password changed"
