import hashlib
import hmac
import logging
import ssl
from ipaddress import ip_address

import pytest
import trustme

from core.accounts.actors import COMMAND_LINE
from core.alerts import addresses
from core.alerts.messages import Message
from core.alerts.models import Alert
from core.alerts.sending import raise_alert, send_alert, send_test
from core.errors import Refused, Unavailable
from core.jobs.models import Job
from tests.support.jobs import run_jobs
from tests.support.receivers import SECRET_PATH, SIGNING_SECRET, http_server

NEWS = Message("app cannot be synced", ["It has failed for an hour."], "/repositories/app/", "app")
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
    # No resolver knows these names, so a request that arrives was not looked up a second time.
    monkeypatch.setattr(addresses, "resolve", lambda url: [ip_address("127.0.0.1")])
    with http_server(tls) as server:
        send_test(add_channel(url=f"https://hooks.invalid:{server.server_port}/a"), by=COMMAND_LINE)
        other = add_channel(name="other", url=f"https://other.invalid:{server.server_port}/a")
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            send_test(other, by=COMMAND_LINE)
    assert [request.headers["Host"] for request in server.requests] == [f"hooks.invalid:{server.server_port}"]


def test_slack_text_cannot_ping_link_or_outgrow_its_limits(add_channel, receiver):
    raise_alert(add_channel("slack"), "sync", "1", Message(HOSTILE * 9, [HOSTILE, *["&" * 5000] * 99]))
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
    raise_alert(channel, "sync", "1", Message(f"Café {HOSTILE}", [HOSTILE]))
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
