"""E-mail, through the server in SIGNBOOK_EMAIL_URL."""

import smtplib

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string

from core.alerts.models import Alert
from core.errors import Refused, Unavailable

PERMANENT = 500


def render(alert: Alert) -> str:
    return f"To: {alert.channel.recipients}\nSubject: {_subject(alert)}\n\n{_body(alert)}"


def send(alert: Alert) -> None:
    if not settings.EMAIL_HOST:
        raise Refused("Signbook has no mail server. Set SIGNBOOK_EMAIL_URL, and start it again.")
    mail = EmailMultiAlternatives(
        _subject(alert),
        _body(alert),
        to=alert.channel.recipients.split(", "),
        # The same id on a resend lets a mailbox drop the copy.
        headers={"Message-ID": f"<{alert.public_id}@signbook.invalid>", "Auto-Submitted": "auto-generated"},
    )
    mail.attach_alternative(render_to_string("alerts/mail.html", {"alert": alert}), "text/html")
    server = f"The mail server {settings.EMAIL_HOST}"
    try:
        mail.send()
    except smtplib.SMTPRecipientsRefused as error:
        code, reason = min(error.recipients.values())
        raise _refusal(f"{server} refused every recipient", code, reason) from error
    except smtplib.SMTPResponseException as error:
        raise _refusal(f"{server} refused the message", error.smtp_code, error.smtp_error) from error
    except OSError as error:
        raise Unavailable(f"{server} could not be used: {error}") from error


def _subject(alert: Alert) -> str:
    return f"[Signbook] {alert.message.title}"


def _body(alert: Alert) -> str:
    return "\n\n".join(filter(None, [*alert.message.lines, alert.link])) + "\n"


def _refusal(what: str, code: int, reason: bytes | str) -> Refused:
    text = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
    return (Refused if code >= PERMANENT else Unavailable)(f"{what}: {code} {text}")
