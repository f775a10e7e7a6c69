"""Walks every URL as a stranger and as each role, on the demo's data, with one repository hidden."""

import re
from contextlib import contextmanager
from datetime import timedelta
from difflib import unified_diff
from uuid import UUID

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, resolve
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role, User
from core.alerts.models import Channel
from core.jobs.models import Job, Routine, State
from core.jobs.sweeping import SWEEP
from core.repos.connecting import remove_repository
from core.repos.github.models import Connection
from core.repos.models import Repository
from core.repos.tokens.issuing import issue_token
from dashboard.demo.build import build_demo
from dashboard.demo.repositories import BILLING, STOREFRONT
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.filters import Filters
from learnings.agents.outcomes import judging
from tests.support.probing import replies_to, text_of, variants_of

VISIBLE, HIDDEN = STOREFRONT, BILLING
OPEN_TO_STRANGERS = {"/healthz", "/login/", "/forgot-password/"}
OWN_ACCOUNT = {"/login/", "/logout/", "/password_change/"}
METHODS = ["get", "post", "put", "patch", "delete"]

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


@pytest.fixture(scope="module", autouse=True)
def _demo(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        build_demo()
        Repository.objects.filter(name=HIDDEN).update(restricted=True)
        User.objects.create(username="someone-else")
        Connection.objects.create(name="github", url="http://127.0.0.1")
        Channel.objects.create(name="team", kind="email", all_repositories=True)
        issue_token("other", Role.AGENT, by=COMMAND_LINE)
        later = timezone.now() + timedelta(hours=1)  # Keeps /healthz content during a slow walk.
        Routine.objects.create(name=SWEEP, ran_at=later)
        Job.objects.filter(state=State.QUEUED).update(run_at=later)
        yield
        transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def _no_copies_of_contexts(monkeypatch):
    """The test client keeps one for each template that it renders, and nothing here reads them."""
    monkeypatch.setattr("django.test.client.store_rendered_templates", lambda *args, **kwargs: None)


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
    _, secret = issue_token("walker", Role(role), by=COMMAND_LINE, **narrowing)
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    client.get("/api/v1/me")  # Notes the token's last use now, rather than during the walk.
    return client


def reachable(kind, all_urls):
    return [
        url for url in all_urls if url.startswith("/api/") == (kind == "token") and url not in OWN_ACCOUNT
    ]


@contextmanager
def nothing_written(what):
    with CaptureQueriesContext(connection) as queries:
        yield
    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    assert writes == [], what


def test_a_stranger_gets_nothing_anywhere(db, client):
    for url in set(urls(VISIBLE)) - OPEN_TO_STRANGERS:
        for method in METHODS:
            with nothing_written(f"{method} {url}"):
                response = getattr(client, method)(url)
            sent_to_sign_in = response.status_code == 302 and response.url.startswith("/login/")
            assert sent_to_sign_in or response.status_code in (401, 404, 405), f"{method} {url}"
            assert VISIBLE not in text_of(response).replace(url, ""), url


def test_a_token_opens_no_page_and_a_session_no_route(db, client_as):
    for kind, other in (("token", "member"), ("member", "token")):
        client = caller(kind, "admin", client_as)
        for url in set(reachable(other, urls(VISIBLE))) - OPEN_TO_STRANGERS:
            if not url.endswith(("/openapi.json", "/docs")):
                assert client.get(url).status_code in (302, 401, 404, 405), url


@pytest.mark.parametrize(
    ("kind", "role"),
    [
        ("member", "viewer"),
        ("member", "reviewer"),
        ("token", "viewer"),
        ("token", "agent"),
        ("token", "reviewer"),
    ],
)
def test_a_hidden_repository_shows_nowhere_and_cannot_be_changed(db, client_as, kind, role):
    client = caller(kind, role, client_as)
    of_visible = reachable(kind, urls(VISIBLE))
    for url in of_visible:
        with nothing_written(f"get {url}"):
            response = client.get(url)
        assert HIDDEN not in text_of(response) + response.get("Location", ""), url
    for url in set(reachable(kind, urls(HIDDEN))) - set(of_visible):
        for method in METHODS:
            with nothing_written(f"{method} {url}"):
                response = getattr(client, method)(url, content_type="application/json")
            assert response.status_code >= 300, f"{method} {url}"
            assert HIDDEN in url or HIDDEN not in text_of(response) + response.get("Location", ""), url


def guesses_at(hidden):
    """What somebody who knew of the hidden repository would put in each query parameter."""
    sign, pattern = PARAMETERS["sign_pk"](hidden), PARAMETERS["pattern_id"](hidden)
    guesses = {
        "repo": (hidden.name,),
        "repository": (hidden.pk,),
        **dict.fromkeys(["q", "s"], (hidden.name, "test")),
        **dict.fromkeys(["sign", "signs"], (sign,)),
        "pattern": (pattern,),
        "project": (hidden.projects.first().name, hidden.projects.first().pk),
    }
    return lambda name: guesses.get(name, ())


def every_report(kind):
    """The walk takes one example of each URL parameter, which would leave most reports and tables out."""
    base = "/api/v1/reports" if kind == "token" else "/reports"
    for name in REPORTS:
        report = open_report(name, COMMAND_LINE, Filters())
        yield f"{base}/{name}" if kind == "token" else f"{base}/{name}/"
        for table in [*report.summaries(), *report.details()]:
            yield f"{base}/{name}/{table}" if kind == "token" else f"{base}/{name}/{table}/?format=csv"


def writes_that_name(hidden):
    """Bodies that point at the hidden repository's rows."""
    theirs, their_pattern = hidden.signs.waiting().first(), PARAMETERS["pattern_id"](hidden)
    form = {"sign": theirs.pk, "into": theirs.pk, "pattern": their_pattern, "to": hidden.pk}
    form |= {"repository": hidden.pk, "record": hidden.records.first().pk}
    body = {"into": theirs.ref, "sign": theirs.ref, "ids": [theirs.ref], "to": [hidden.name]}
    body |= {"patterns": [their_pattern], "repositories": [hidden.name], "repository": hidden.name}
    return {"member": form, "token": body}


def failures_like_those_of(hidden):
    """Recording one is answered with what is known of it: fixes, signs and counts."""
    base = f"/api/v1/repos/{VISIBLE}"
    for pattern in hidden.patterns.order_by("-occurrences")[:3]:
        failure = pattern.records.first().failure
        error = failure["context"]["error"]
        live = {"key": "call", "kind": "real", "tool": "Bash", "command": "make", "error": error}
        yield "post", f"{base}/records", {"failure": failure}
        yield "post", f"{base}/hook/failures", {"session": "session", "failure": live}
        yield "get", f"{base}/advice", {"q": error}


@pytest.mark.parametrize("kind", ["member", "token"])
def test_every_reply_is_the_same_whether_or_not_other_repositories_exist(
    db, client_as, member, kind, monkeypatch, settings
):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    settings.API_REQUESTS_PER_SECOND = 10**6
    visible, hidden = (Repository.objects.get(name=name) for name in (VISIBLE, HIDDEN))
    Repository.objects.update(restricted=True)
    member("reviewer").groups.add(visible.groups.create(name="shop"))
    client = caller(kind, "reviewer", client_as, repositories=[visible])
    paths = reachable(kind, list(dict.fromkeys(urls(VISIBLE) + urls(HIDDEN) + urls(VISIBLE, HIDDEN))))
    asked = [("get", url, None) for url in variants_of(client, paths, guesses_at(hidden))]
    asked += [("get", url, None) for url in every_report(kind)]
    body = writes_that_name(hidden)[kind]
    asked += [("post", url, body) for url in paths if resolve(url).namespace != "admin"]
    asked += failures_like_those_of(hidden) if kind == "token" else []

    with_others = replies_to(client, asked)
    for other in Repository.objects.exclude(pk=visible.pk):
        remove_repository(other, by=COMMAND_LINE)
    alone = replies_to(client, asked)

    assert sum(reply.startswith("200") for reply in alone) > 30
    assert kind == "member" or all(reply.startswith("20") for reply in alone[-9:])
    differences = [
        "\n".join(unified_diff(one.splitlines(), other.splitlines(), f"{method} {url}", n=0))[:1500]
        for (method, url, _), one, other in zip(asked, with_others, alone, strict=True)
        if one != other
    ]
    assert not differences, "\n".join(differences)


def test_a_narrowed_admin_token_sees_only_its_repositories(db, client_as):
    client = caller("token", "admin", client_as, repositories=[Repository.objects.get(name=VISIBLE)])
    for url in reachable("token", urls(VISIBLE)):
        assert HIDDEN not in text_of(client.get(url)), url


@pytest.mark.parametrize("kind", ["member", "token"])
def test_a_viewer_changes_nothing(db, client_as, kind):
    client = caller(kind, "viewer", client_as)
    for url in reachable(kind, urls(VISIBLE)):
        for method in METHODS[1:]:
            with nothing_written(f"{method} {url}"):
                getattr(client, method)(url, content_type="application/json")


@pytest.mark.parametrize("kind", ["member", "token"])
def test_everything_opens_for_an_admin_and_opening_changes_nothing(db, client_as, kind):
    client = caller(kind, "admin", client_as)
    for url in reachable(kind, urls(HIDDEN)):
        with nothing_written(f"get {url}"):
            response = client.get(url)
        assert response.status_code < 500, url
        assert not re.search(
            r"""<(?:script|link|img)[^>]*(?:src|href)=["']?(?:https?:)?//""", text_of(response)
        ), url


@pytest.mark.parametrize("role", ["viewer", "reviewer"])
def test_administration_is_for_admins(db, client_as, role):
    pages = [
        "/connect/",
        f"/repositories/{VISIBLE}/settings/",
        "/accounts/token/add/",
        "/auth/group/",
        "/jobs/job/",
        "/alerts/",
        "/alerts/add/",
        "/alerts/channels/team/",
        "/github/connect/",
        "/github/connection/",
    ]
    pages += [f"/accounts/{model}/" for model in ("user", "invitation", "token", "auditevent")]
    pages += ["/invite/", f"/members/{User.objects.first().pk}/", "/accounts/auditevent/export.csv"]
    api = [
        f"/api/v1/{path}"
        for path in ("audit", "audit/export", "tokens", "jobs", "members", "groups", "invitations")
    ]
    for kind, paths in (("member", pages), ("token", api)):
        client, admin_client = caller(kind, role, client_as), caller(kind, "admin", client_as)
        for path in paths:
            assert (client.get(path).status_code, admin_client.get(path).status_code) == (403, 200), path


def test_pages_refuse_a_post_without_its_csrf_token(db, member):
    client = Client(enforce_csrf_checks=True)
    client.force_login(member("admin"), backend="django.contrib.auth.backends.ModelBackend")
    for url in reachable("member", urls(VISIBLE)):
        with nothing_written(url):
            assert client.post(url).status_code in (401, 403, 404), url


def test_the_demo_has_a_sign_in_each_outcome_and_each_proposal(db, api_as):
    rows = api_as("admin").get("/outcomes").json()["items"]
    assert {row["state"] for row in rows} >= set(judging.State)
    assert {one["action"] for row in rows for one in row["proposals"]} == {
        "reword",
        "retire",
        "move",
        "offer",
    }
