"""Every URL, filled in from the demo's data with one repository hidden."""

import re
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from uuid import UUID

from django.apps import apps
from django.contrib import admin
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role, User
from core.alerts.models import Channel
from core.jobs.models import Job, Routine, State
from core.jobs.sweeping import SWEEP
from core.repos.github.models import Connection
from core.repos.models import Repository
from core.repos.tokens.services import issue_token
from dashboard.demo.repositories import BILLING, STOREFRONT

VISIBLE, HIDDEN = STOREFRONT, BILLING
OWN_ACCOUNT = {"/login/", "/logout/", "/password_change/", "/device/"}

# A value for each URL parameter, given a repository. A route with a new parameter needs a line here.
PARAMETERS = {
    "name": lambda repository: repository.name,
    "job_id": lambda repository: Job.objects.filter(key=repository.job_key).first().pk,
    "project_id": lambda repository: repository.projects.first().pk,
    "pattern_id": lambda repository: repository.patterns.order_by("-occurrences").first().pk,
    "cascade_id": lambda repository: repository.cascades.first().pk,
    "record_id": lambda repository: repository.records.last().record_id,
    "epic_id": lambda repository: "4",
    "origin": lambda repository: UUID(int=1),
    "sign_pk": lambda repository: repository.signs.waiting().first().pk,
    "sign_id": lambda repository: repository.signs.waiting().first().ref,
    "file_pk": lambda repository: repository.instruction_files.first().pk,
    "connection_id": lambda repository: Connection.objects.get().pk,
    "connection": lambda repository: "github",
    "session_pk": lambda repository: repository.sessions.first().pk,
    "session_id": lambda repository: repository.sessions.first().key,
    "channel_name": lambda repository: "team",
    "report": lambda repository: "spend",
    "table": lambda repository: "entries",
    "token_id": lambda repository: 1,
    "code": lambda repository: "guess",
    "member_pk": lambda repository: User.objects.first().pk,
    "username": lambda repository: "someone-else",
    "group_id": lambda repository: 1,
    "invitation_id": lambda repository: 1,
    "uidb64": lambda repository: "MQ",
    "token": lambda repository: "guess",
    "provider_id": lambda repository: "oidc",
    "app_label": lambda repository: "repos",
    "url": lambda repository: "nowhere",
}


@contextmanager
def demo_site(load_demo, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        load_demo()
        Repository.objects.filter(name=HIDDEN).update(restricted=True)
        User.objects.create(username="someone-else")
        Connection.objects.create(name="github", url="http://127.0.0.1")
        Channel.objects.create(name="team", kind="email", all_repositories=True)
        issue_token("other", Role.AGENT, by=COMMAND_LINE)
        later = timezone.now() + timedelta(hours=1)  # Keeps /healthz content during a slow walk.
        Routine.objects.create(name=SWEEP, ran_at=later)
        Job.objects.filter(state=State.QUEUED).update(run_at=later)
        urls.cache_clear()
        yield
        transaction.set_rollback(True)


@contextmanager
def nothing_written(what):
    writes = []

    def note(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield
    assert writes == [], what


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).lstrip("^").rstrip("$")
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route


def admin_row(route, repository):
    model = apps.get_model(*route.split("/")[:2])
    rows = model._default_manager.all()
    if model is Repository:
        return repository.pk
    if path := getattr(admin.site.get_model_admin(model), "repository_path", None):
        rows = rows.filter(**{path: repository})
    return rows.values_list("pk", flat=True).first() or 0


@cache
def urls(name, last_from=None):
    """With `last_from`, a route's last parameter names something in that repository instead."""
    usual, last = (Repository.objects.get(name=one) for one in (name, last_from or name))

    def fill(route):
        def value(match):
            repository = usual if "<" in route[match.end() :] else last
            parameter = match[1] or match[2]
            return str(
                admin_row(route, repository)
                if parameter == "object_id"
                else PARAMETERS[parameter](repository)
            )

        return "/" + re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", value, route)

    return list(dict.fromkeys(map(fill, routes())))


def caller(kind, role, client_as, **narrowing):
    if kind == "member":
        return client_as(role)
    token, secret = issue_token("walker", Role(role), by=COMMAND_LINE, **narrowing)
    token.last_used_at = timezone.now() + timedelta(hours=1)  # Or a slow walk would note its use.
    token.save()
    return Client(headers={"Authorization": f"Bearer {secret}"})


def reachable(kind, all_urls):
    return [
        url for url in all_urls if url.startswith("/api/") == (kind == "token") and url not in OWN_ACCOUNT
    ]
