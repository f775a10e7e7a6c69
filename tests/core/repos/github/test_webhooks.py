import hashlib
import hmac
import json
from urllib.parse import urlencode

import pytest
from django.test import Client

from core.jobs.models import Job
from core.repos.github import webhooks
from core.repos.github.models import Connection
from tests.fake_github.fixtures import WEBHOOK_SECRET
from tests.support.jobs import run_jobs

FORM = "application/x-www-form-urlencoded"


@pytest.fixture
def app(github, pick):
    hosted = github.create("acme/app", {"README.md": "App"})
    hosted.connected = pick(hosted)
    return hosted


@pytest.fixture
def deliver(github_connection):
    def post(event, payload, content_type="application/json", secret=WEBHOOK_SECRET):
        text = json.dumps(payload)
        body = (urlencode({"payload": text}) if content_type == FORM else text).encode()
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": "always-the-same"}
        if secret is not None:
            headers["X-Hub-Signature-256"] = (
                "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
            )
        url = f"/github/{github_connection.pk}/webhook/"
        return Client(enforce_csrf_checks=True).post(url, body, content_type, headers=headers).status_code

    return post


def waiting():
    return Job.objects.filter(state="queued").count()


def test_githubs_own_example_signature_matches():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert webhooks.is_signed(b"Hello, World!", signature, WEBHOOK_SECRET)
    assert not webhooks.is_signed(b"Hello, World!", "sha256=é", WEBHOOK_SECRET)


@pytest.mark.parametrize("content_type", ["application/json", FORM])
def test_events_are_answered_at_once_and_gathered_into_one_sync(github, app, deliver, content_type):
    app.push({"claude-chain/tidy/spec.md": "- [ ] First\n"})
    asked = len(github.server.requests)
    about = {"repository": app.summary, "note": "a+b & ü"}
    assert deliver("push", about, content_type) == 202
    assert deliver("pull_request", about, content_type) == 202
    assert deliver("issue_comment", about | {"issue": {"pull_request": {}}}, content_type) == 202
    assert (waiting(), len(github.server.requests)) == (1, asked)
    run_jobs()
    assert app.connected.projects.count() == 1
    assert (deliver("push", about, content_type), waiting()) == (202, 1), "a redelivery is let through"


def test_a_bad_signature_starts_nothing(app, deliver):
    for secret in ("guess", "", None):
        assert deliver("push", {"repository": app.summary}, secret=secret) == 401
    Connection.objects.update(sealed_webhook_secret="")
    assert deliver("push", {"repository": app.summary}, secret="") == 401
    assert (waiting(), Connection.objects.get().webhook_at) == (0, None)


def test_pings_and_events_of_no_use_are_acknowledged(app, deliver):
    assert deliver("ping", {"zen": "Keep it simple.", "hook_id": 1}) == 200
    assert deliver("star", {"repository": app.summary}) == 200
    assert deliver("issue_comment", {"repository": app.summary, "issue": {}}) == 200
    assert deliver("push", {"repository": {"id": 2**70}}) == 202
    assert deliver("push", []) == 400
    assert waiting() == 0
    assert Connection.objects.get().webhook_at


def test_a_webhook_has_a_size_limit_of_its_own(deliver, settings, monkeypatch):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert deliver("ping", {"zen": "z" * 1000}) == 200
    monkeypatch.setattr(webhooks, "MAX_BYTES", 500)
    assert deliver("ping", {"zen": "z" * 1000}) == 413
