"""E-mail, through the server in SIGNBOOK_EMAIL_URL."""

import smtplib
from collections.abc import Mapping
from typing import cast

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address
from django.template.loader import render_to_string
from django.utils.encoding import force_str

from core.alerts.models import Alert
from core.errors import Refused, Unavailable

PERMANENT = 500

Replies = Mapping[str, tuple[int, bytes | str]]
"""The code and text with which the server refused each thing."""


def render(alert: Alert) -> str:
    return f"To: {alert.channel.recipients}\nSubject: {_subject(alert)}\n\n{_body(alert)}"


def send(alert: Alert) -> None:
    """Notes in `alert.accepted` whom the server takes, so that a retry goes only to the others."""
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
    recipients = (sanitize_address(address, settings.DEFAULT_CHARSET) for address in mail.to)
    waiting = [address for address in recipients if address not in alert.accepted]
    server = f"The mail server {settings.EMAIL_HOST}"
    try:
        refused = _submit(mail, waiting)
    except smtplib.SMTPResponseException as error:
        raise _refusal(server, {"the message": (error.smtp_code, error.smtp_error)}) from error
    except OSError as error:
        raise Unavailable(f"{server} could not be used: {error}") from error
    alert.accepted += [address for address in waiting if address not in refused]
    if refused:
        raise _refusal(server, refused)


def _submit(mail: EmailMultiAlternatives, recipients: list[str]) -> Replies:
    """Returns the refused recipients. Django's own `send` discards them unless all were refused."""
    sender = sanitize_address(mail.from_email, settings.DEFAULT_CHARSET)
    with EmailBackend() as backend:
        smtp = cast(smtplib.SMTP, backend.connection)
        try:
            return smtp.sendmail(sender, recipients, mail.message().as_bytes(linesep="\r\n"))
        except smtplib.SMTPRecipientsRefused as error:
            # After a 421 the server hangs up, and those that it had accepted get nothing either.
            last_reply = list(error.recipients.values())[-1]
            return dict.fromkeys(recipients, last_reply) | error.recipients


def _subject(alert: Alert) -> str:
    return f"[Signbook] {alert.message.title}"


def _body(alert: Alert) -> str:
    return "\n\n".join(filter(None, [*alert.message.lines, alert.link])) + "\n"


def _refusal(server: str, replies: Replies) -> Refused:
    """The error for the server's replies. It is `Unavailable`, and so retried, if any is temporary."""
    causes = (
        f"{what} ({code} {force_str(text, errors='replace')})" for what, (code, text) in replies.items()
    )
    is_final = all(code >= PERMANENT for code, _ in replies.values())
    return (Refused if is_final else Unavailable)(f"{server} refused {', '.join(causes)}.")
