"""Slack's incoming webhooks."""

import html
import json
from typing import Any

from core.accounts.encryption import unseal
from core.alerts.models import Alert
from core.alerts.transports.http import post_json

LONGEST_HEADER = 150


def escape(text: str) -> str:
    """Slack mentions and links by <…>. Servers that imitate it also mention by a bare @."""
    return html.escape(text, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")


def render(alert: Alert) -> str:
    message = alert.message
    title = escape(message.title)
    blocks = [_block("header" if len(title) <= LONGEST_HEADER else "section", title)]
    blocks += [_block("section", escape(line)) for line in message.lines]
    if alert.link:
        link = {"type": "mrkdwn", "text": f"<{html.escape(alert.link)}|Open in Signbook>", "verbatim": True}
        blocks.append({"type": "context", "elements": [link]})
    payload = {"text": title, "mrkdwn": False, "unfurl_links": False, "blocks": blocks}
    return json.dumps(payload, indent=2)


def send(alert: Alert) -> None:
    post_json(unseal(alert.channel.sealed_url), render(alert))


def _block(kind: str, text: str) -> dict[str, Any]:
    return {"type": kind, "text": {"type": "plain_text", "text": text, "emoji": False}}
