"""GitHub's webhooks. Each only asks for a sync, so a repeated or late one is harmless."""

import hashlib
import hmac
import json
from typing import Any
from urllib.parse import parse_qs

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from core.accounts.actors import SIGNBOOK
from core.accounts.encryption import unseal
from core.repos.github.models import Connection
from core.repos.sync.services import request_sync
from core.text.limits import MEGABYTE, limit
from core.text.wording import count

MAX_BYTES = limit("SIGNBOOK_MAX_WEBHOOK_MB", 25) * MEGABYTE
EVENTS = ("push", "pull_request", "issue_comment", "workflow_run", "repository")


@login_not_required
@csrf_exempt
@require_POST
def receive(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection = Connection.objects.exclude(sealed_webhook_secret="").filter(pk=connection_id).first()
    # Read as a stream, since `request.body` has the API's smaller limit.
    body = request.read(MAX_BYTES + 1) if connection else b""
    if len(body) > MAX_BYTES:
        return _answer(
            413, f"The body is over the limit of {MAX_BYTES // MEGABYTE} MB (SIGNBOOK_MAX_WEBHOOK_MB)."
        )
    signature = request.headers.get("X-Hub-Signature-256", "")
    if connection is None or not is_signed(body, signature, unseal(connection.sealed_webhook_secret)):
        return _answer(401, "The signature does not match. Give GitHub and Signbook the same webhook secret.")
    payload = _parse(body, request.content_type or "")
    if payload is None:
        return _answer(400, "The payload is not a JSON object.")
    return _accept(connection, request.headers.get("X-GitHub-Event", ""), payload)


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def _parse(body: bytes, content_type: str) -> dict[str, Any] | None:
    try:
        is_form = content_type == "application/x-www-form-urlencoded"
        payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
    except (ValueError, KeyError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


@transaction.atomic
def _accept(connection: Connection, event: str, payload: dict[str, Any]) -> HttpResponse:
    Connection.objects.filter(pk=connection.pk).update(webhook_at=timezone.now())
    match payload:
        case {"issue": dict(issue)} if "pull_request" not in issue:
            return _answer(200, "Issues are not read.")
        case {"repository": {"id": int(github_id)}} if event in EVENTS:
            links = connection.links.filter(github_id=github_id)
            jobs = [request_sync(link.repository, by=SIGNBOOK) for link in links]
            return _answer(202, f"Syncing {count(len(jobs), 'repository', 'repositories')}.")
        case _:
            return _answer(200, "Pong." if event == "ping" else "This event is not used.")


def _answer(status: int, detail: str) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=status)
