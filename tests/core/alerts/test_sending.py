import hashlib
import hmac
import logging
import ssl
from datetime import timedelta
from ipaddress import ip_address

import pytest
import trustme
from django.utils import timezone
from django.utils.http import http_date

from core.accounts.actors import COMMAND_LINE
from core.alerts.channels import failing_channels, form_for, save_channel
from core.alerts.models import Alert, AlertMessage, Channel
from core.alerts.sending import raise_alert, send_alert, send_test
from core.alerts.transports import http
from core.errors import Refused, Unavailable
from core.jobs.models import Job
from tests.support.jobs import run_jobs
from tests.support.receivers import SECRET_PATH, SIGNING_SECRET, http_server

NEWS = AlertMessage("app cannot be synced", ["It has failed for an hour."], "/repositories/app/", "app")
HOSTILE = "<!channel> <@U123> @here <https://example.com|click> <b>&\r\nBcc: other@example.com"


def test_a_webhook_is_signed_over_its_time_and_body(add_channel, receiver, settings):
    settings.PUBLIC_URL = "https://signbook.example.com"
    raise_alert(add_channel(), "sync", "1", NEWS)
    run_jobs()
    (request,) = receiver.requests
    signed = f"{request.headers['Signbook-Timestamp']}.".encode() + request.body
    expected = hmac.new(SIGNING_SECRET.encode(), signed, hashlib.sha256).hexdigest()
    assert request.headers["Signbook-Signature"] == f"sha256={expected}"
    assert request.path == SECRET_PATH
    assert request.json["url"] == "https://signbook.example.com/repositories/app/"
    assert (request.json["topic"], request.json["repository"]) == ("sync", "app")


def test_an_event_is_sent_once_however_often_it_is_raised_or_its_job_runs(add_channel, receiver):
    channel = add_channel()
    for _ in range(2):
        raise_alert(channel, "sync", "1", NEWS)
        run_jobs()
    send_alert.work(print, Alert.objects.get().pk)
    assert len(receiver.requests) == 1


def test_an_outage_delays_an_alert_and_the_resend_has_the_same_id(add_channel, receiver):
    receiver.answers += [(503, b""), (429, b"rate_limited")]
    raise_alert(add_channel(), "sync", "1", NEWS)
    run_jobs()
    run_jobs()
    assert Alert.objects.get().error == "127.0.0.1 answered 429 (rate_limited)."
    run_jobs()
    assert Alert.objects.exclude(sent_at=None).get().error == ""
    assert [request.json["id"] for request in receiver.requests] == [str(Alert.objects.get().public_id)] * 3


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, b"no_service"), "404 (no_service)"),
        ((307, b""), "no redirect"),
        ((403, SECRET_PATH.encode()), "403."),
    ],
)
def test_a_refusal_or_a_redirect_fails_at_once_and_never_shows_the_url(
    add_channel, receiver, caplog, answer, cause
):
    caplog.set_level(logging.DEBUG)
    receiver.answers.append(answer)
    raise_alert(add_channel("slack"), "sync", "1", NEWS)
    run_jobs()
    job = Job.objects.get()
    assert (job.state, len(receiver.requests)) == ("failed", 1)
    assert cause in job.error
    assert SECRET_PATH not in job.error + caplog.text


def test_a_receiver_that_hangs_is_given_up_on(add_channel, receiver, settings):
    settings.ALERT_TIMEOUT_SECONDS = 0.2
    receiver.answers.append("hang")
    with pytest.raises(Unavailable, match="did not answer"):
        send_test(add_channel(), by=COMMAND_LINE)


@pytest.mark.parametrize("kind", ["slack", "webhook"])
def test_a_private_address_gets_nothing_unless_it_is_allowed(add_channel, receiver, settings, kind):
    settings.ALERT_PRIVATE_NETWORKS = []
    with pytest.raises(Refused, match="private address"):
        send_test(add_channel(kind), by=COMMAND_LINE)
    assert receiver.requests == []


def test_the_checked_address_is_used_and_the_certificate_must_fit_the_name(
    add_channel, monkeypatch, tmp_path
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("hooks.invalid").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(http, "trust_store", http.trust_store.__wrapped__)
    # No resolver knows these names, so a request that arrives was not looked up a second time.
    monkeypatch.setattr(http, "resolve", lambda url: [ip_address("127.0.0.1")])
    with http_server(tls) as server:
        send_test(add_channel(url=f"https://hooks.invalid:{server.server_port}/a"), by=COMMAND_LINE)
        other = add_channel(name="other", url=f"https://other.invalid:{server.server_port}/a")
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            send_test(other, by=COMMAND_LINE)
    assert [request.headers["Host"] for request in server.requests] == [f"hooks.invalid:{server.server_port}"]


def test_slack_text_cannot_ping_link_or_outgrow_its_limits(add_channel, receiver):
    raise_alert(add_channel("slack"), "sync", "1", AlertMessage(HOSTILE * 9, [HOSTILE, *["&" * 5000] * 99]))
    run_jobs()
    payload = receiver.requests[0].json
    texts = [block["text"] for block in payload["blocks"]]
    assert {text["type"] for text in texts} == {"plain_text"}
    assert len(texts) <= 50
    for text in [payload["text"], *(text["text"] for text in texts)]:
        assert "<" not in text
        assert "@here" not in text
        assert len(text) <= 3000


def test_mail_arrives_as_text_and_html_and_its_text_adds_no_header(add_channel, mailbox):
    channel = add_channel("email", recipients="lead@example.com; team@example.com")
    raise_alert(channel, "sync", "1", AlertMessage(f"Café {HOSTILE}", [HOSTILE]))
    run_jobs()
    (mail,) = mailbox.mails
    assert mailbox.recipients == [["lead@example.com", "team@example.com"]]
    assert "[Signbook] Café <!channel>" in mail["Subject"]
    assert "Bcc" not in mail
    assert "<b>&" in mail.get_body(["plain"]).get_content()
    assert "&lt;b&gt;&amp;" in mail.get_body(["html"]).get_content()


@pytest.mark.parametrize(("answer", "state"), [("451 Try later", "queued"), ("554 Not wanted", "failed")])
def test_mail_is_tried_again_only_if_the_server_asks(add_channel, mailbox, answer, state):
    mailbox.answers.append(answer)
    raise_alert(add_channel("email"), "sync", "1", NEWS)
    run_jobs()
    assert Job.objects.get().state == state
    assert answer in Alert.objects.get().error


def test_mail_with_no_server_names_the_setting(add_channel):
    with pytest.raises(Refused, match="SIGNBOOK_EMAIL_URL"):
        send_test(add_channel("email"), by=COMMAND_LINE)


@pytest.fixture
def team(add_channel):
    return add_channel("email", recipients="lead@example.com, left@example.com")


@pytest.mark.parametrize(("refusal", "job"), [("550 No such user", "failed"), ("450 Mailbox busy", "queued")])
def test_a_refused_recipient_is_named_and_the_alert_is_only_partly_sent(team, mailbox, api_as, refusal, job):
    mailbox.refusals["left@example.com"] = refusal
    raise_alert(team, "sync", "1", NEWS)
    run_jobs()
    (alert,) = api_as("admin").get("/channels/email/alerts").json()["items"]
    assert alert["state"] == "partly sent"
    assert alert["sent_at"] is None
    assert f"left@example.com ({refusal})" in alert["error"]
    assert Job.objects.get().state == job


def test_a_retry_goes_only_to_those_who_lack_the_mail(team, mailbox):
    mailbox.refusals["left@example.com"] = "450 Mailbox busy"
    raise_alert(team, "sync", "1", NEWS)
    run_jobs()
    run_jobs()
    mailbox.refusals.clear()
    run_jobs()
    assert mailbox.recipients == [["lead@example.com"], ["left@example.com"]]
    assert Alert.objects.get().state == "sent"


def test_a_server_that_hangs_up_at_one_recipient_has_taken_none(team, mailbox):
    mailbox.refusals["left@example.com"] = "421 Shutting down"
    raise_alert(team, "sync", "1", NEWS)
    run_jobs()
    mailbox.refusals.clear()
    run_jobs()
    assert mailbox.recipients == [["lead@example.com", "left@example.com"]]


def test_a_test_says_which_recipient_was_refused(team, mailbox):
    mailbox.refusals["left@example.com"] = "550 No such user"
    with pytest.raises(Refused, match=r"refused left@example\.com"):
        send_test(team, by=COMMAND_LINE)


def test_removing_a_refused_recipient_ends_the_failure_and_repeats_nothing(team, mailbox):
    mailbox.refusals["left@example.com"] = "450 Mailbox busy"
    raise_alert(team, "sync", "1", NEWS)
    run_jobs()
    save_channel(form_for({"recipients": "lead@example.com"}, team), by=COMMAND_LINE)
    raise_alert(team, "sync", "1", NEWS)
    run_jobs()
    assert len(mailbox.mails) == 1
    assert Alert.objects.get().state == "partly sent"
    assert not failing_channels(by=COMMAND_LINE)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_the_whole_channel(add_channel, receiver, as_date):
    until = timezone.now() + timedelta(hours=1)
    receiver.answers.append((429, b"", ("Retry-After", http_date(until.timestamp()) if as_date else "3600")))
    channel = add_channel("slack")
    for key in "12":
        raise_alert(channel, "sync", key, NEWS)
    run_jobs()
    assert len(receiver.requests) == 1
    assert [round((job.run_at - until) / timedelta(minutes=10)) for job in Job.objects.all()] == [0, 0]

    Channel.objects.update(wait_until=timezone.now())
    run_jobs()
    assert [alert.state for alert in Alert.objects.all()] == ["sent", "sent"]


@pytest.mark.parametrize("header", ["soon", "-5", "0", "9" * 400, "Wed, 21 Oct 2015 07:28:00 GMT"])
def test_an_odd_retry_after_delays_an_alert_by_a_day_at_most(add_channel, receiver, header):
    receiver.answers.append((429, b"", ("Retry-After", header)))
    raise_alert(add_channel("slack"), "sync", "1", NEWS)
    run_jobs()
    job = Job.objects.get(state="queued")
    assert job.created_at < job.run_at <= timezone.now() + timedelta(days=1)
    assert "answered 429" in job.error


def test_neither_a_test_nor_a_day_old_alert_waits(add_channel, receiver):
    receiver.answers.append((429, b"", ("Retry-After", "3600")))
    channel = add_channel("slack")
    with pytest.raises(Refused, match="asked to wait until"):
        send_test(channel, by=COMMAND_LINE)
    raise_alert(channel, "sync", "1", NEWS)
    Alert.objects.update(raised_at=timezone.now() - timedelta(days=1))
    run_jobs()
    assert [job.state for job in Job.objects.all()] == ["failed", "failed"]
