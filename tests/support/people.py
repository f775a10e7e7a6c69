"""Members with machines and teams, who send sessions as real clients do."""

import json
from datetime import datetime

import msgspec
from django.contrib.auth.models import Group
from django.test import Client
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.machines.services import issue_personal_token
from core.accounts.members.forms import group_form
from core.accounts.members.services import save_group
from core.accounts.models import User
from learnings.agents.models import Price
from learnings.agents.protocol import FailureReport, Kind, MessageReport, SessionReport, Upload
from tests.conftest import ApiClient


class Person:
    def __init__(self, name, role="viewer"):
        self.user = User.objects.create(username=name, role=role)
        self.api = self.machine(f"{name}-laptop")

    def machine(self, name, version="0.2.0"):
        secret = issue_personal_token(self.user, name)
        return ApiClient(headers={"Authorization": f"Bearer {secret}", "User-Agent": f"signbook/{version}"})

    @property
    def browser(self):
        client = Client()
        client.force_login(self.user, backend="django.contrib.auth.backends.ModelBackend")
        return client


def set_team(name, *members, **values):
    group = Group.objects.filter(name=name).first() or Group()
    values = {"name": values.pop("renamed", name), "members": members, "is_team": True} | values
    return save_group(group_form(group, values), by=COMMAND_LINE)


def send(api, key, dollars, *, at=None, person="", repo="app", status=201, **fields):
    """Uploads a session that cost `dollars` and had one mistake."""
    Price.objects.get_or_create(model="priced", input=1, output=1)
    seconds = int((datetime.fromisoformat(at) if at else timezone.now()).timestamp())
    message = MessageReport(f"{key}-1", "priced", at=seconds, input=round(dollars * 10**6), finished=True)
    failure = FailureReport(f"{key}-call", Kind.REAL, "Bash", "make", "make: command not found")
    session = SessionReport(key, started_at=seconds, messages=[message], failures=[failure], **fields)
    reply = api.post(f"/repos/{repo}/sessions", json.loads(msgspec.json.encode(Upload([session], person))))
    assert reply.status_code == status, reply.text
    return reply


def costs(rows):
    """Each row's name and cost, in their order."""
    return [(row["name"], row["cost_usd"]) for row in rows]
