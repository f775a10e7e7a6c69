"""JSON for any receiver, signed with a secret that both sides know."""

import hmac
import json
import time

from core.accounts.encryption import unseal
from core.alerts.models import Alert
from core.alerts.transports.http import post_json


def render(alert: Alert) -> str:
    message = alert.message
    payload = {
        "id": str(alert.public_id),
        "topic": alert.topic,
        "raised_at": alert.raised_at.isoformat(timespec="seconds"),
        "repository": message.repository or None,
        "title": message.title,
        "lines": message.lines,
        "url": alert.link or None,
    }
    return json.dumps(payload, indent=2)


def send(alert: Alert) -> None:
    # The time is signed too, so that a receiver can refuse an old request played again.
    body, now = render(alert), str(int(time.time()))
    digest = hmac.digest(unseal(alert.channel.sealed_secret).encode(), f"{now}.{body}".encode(), "sha256")
    headers = {"Signbook-Timestamp": now, "Signbook-Signature": f"sha256={digest.hex()}"}
    post_json(unseal(alert.channel.sealed_url), body, headers)
