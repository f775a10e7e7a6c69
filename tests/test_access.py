"""Walks every URL as a stranger and as each role, on the demo's data, with one repository hidden."""

import re
from difflib import unified_diff
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import resolve
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.machines.services import issue_personal_token
from core.accounts.models import User
from core.repos.models import Repository
from core.repos.services import remove_repository
from dashboard.budgets.services import set_budget
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.filters import Filters
from dashboard.rollups.models import Expense, SpendSum
from learnings.agents.models import LastReport, Session
from learnings.agents.outcomes import verdicts
from tests.support.bodies import FilledForms, documented_writes
from tests.support.probing import replies_to, text_of, variants_of
from tests.support.walking import (
    HIDDEN,
    OWN_ACCOUNT,
    PARAMETERS,
    VISIBLE,
    caller,
    demo_site,
    nothing_written,
    reachable,
    urls,
)

LOGIN_ROUTES = {"/api/v1/login/code", "/api/v1/login/token"}
OPEN_TO_STRANGERS = {"/healthz", "/login/", "/forgot-password/", *LOGIN_ROUTES}
POSTS_THAT_ONLY_READ = {"post /api/v1/patterns/merge": 200, "post /api/v1/receipts/held": 200}
METHODS = ["get", "post", "put", "patch", "delete"]


@pytest.fixture(scope="module", autouse=True)
def _demo(load_demo, django_db_blocker):
    with demo_site(load_demo, django_db_blocker):
        yield


@pytest.fixture(autouse=True)
def _no_copies_of_contexts(monkeypatch):
    """The test client keeps one for each template that it renders, and nothing here reads them."""
    monkeypatch.setattr("django.test.client.store_rendered_templates", lambda *args, **kwargs: None)


def test_a_stranger_gets_nothing_anywhere(db, client):
    for url in set(urls(VISIBLE)) - OPEN_TO_STRANGERS:
        for method in METHODS:
            with nothing_written(f"{method} {url}"):
                response = getattr(client, method)(url)
            sent_to_sign_in = response.status_code == 302 and response.url.startswith("/login/")
            assert sent_to_sign_in or response.status_code in (401, 404, 405), f"{method} {url}"
            assert VISIBLE not in text_of(response).replace(url, ""), url


@pytest.mark.parametrize("url", ["/api/v1/nothing", "/api/v1/repos/", "/api/v2/repos"])
def test_a_mistyped_route_is_refused_in_json(db, client_as, url):
    response = caller("token", "agent", client_as).post(url)
    assert (response.status_code, "no such route" in response.json()["detail"]) == (404, True)


@pytest.mark.parametrize("url", ["/", "/signs/sign/", "/patterns/"])
def test_a_page_takes_no_put_or_delete(db, client_as, url):
    client = client_as("admin")
    assert [send(url).status_code for send in (client.get, client.put, client.delete)] == [200, 405, 405]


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
    variants, known = variants_of(client, paths, guesses_at(hidden))
    asked = [("get", url, None) for url in variants]
    asked += [("get", url, None) for url in every_report(kind)]
    body = writes_that_name(hidden)[kind]
    asked += [("post", url, body) for url in paths if resolve(url).namespace != "admin"]
    asked += failures_like_those_of(hidden) if kind == "token" else []

    with_others = replies_to(client, asked, known)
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


@pytest.mark.parametrize("kind", ["member", "token"])
def test_every_reply_to_a_member_is_the_same_whichever_colleague_spent_it(db, kind, monkeypatch, settings):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    settings.API_REQUESTS_PER_SECOND = 10**6
    me, one, other = (User.objects.get(username=name) for name in ("lucia.ferro", "amara.obi", "jonas.berg"))
    me.role = "reviewer"
    me.save()
    set_budget("50", person=one.username, by=COMMAND_LINE)
    client = Client(headers={"Authorization": f"Bearer {issue_personal_token(me, 'laptop')}"})
    client.force_login(me, backend="django.contrib.auth.backends.ModelBackend")
    theirs = Session.objects.filter(person=one).first()
    lists = [url for url in reachable(kind, urls(VISIBLE)) if re.search(r"^/$|session(s|/$)|spend/?$", url)]
    guesses = {"person": [one.username], "team": ["Shop"], "by": ["person"], "q": [one.username]}
    paths, known = variants_of(client, lists, lambda name: guesses.get(name, ()))
    paths += [
        *every_report(kind),
        f"/api/v1/repos/{VISIBLE}/sessions/{theirs.key}",
        theirs.get_absolute_url(),
    ]
    paths += [f"/agents/session/?{column}={one.pk}" for column in ("person_id", "person__id", "person__gte")]
    paths += [f"/agents/session/?{column}={one.username}" for column in ("person", "person__username")]
    asked = [("get", url, None) for url in reachable(kind, paths)]

    before = replies_to(client, asked, known)
    Session.objects.filter(person=one).update(person=other)
    for rollup in (Expense, SpendSum):
        rollup.objects.filter(person=one.username).update(person=other.username)
    LastReport.objects.filter(person=one).update(at=now, agent="another")
    after = replies_to(client, asked)

    assert [url for (_, url, _), then, since in zip(asked, before, after, strict=True) if then != since] == []
    assert any(reply.startswith("200") and me.username in reply and "(others)" in reply for reply in after)
    assert any(reply.startswith("403") for reply in after)


def test_a_narrowed_admin_token_sees_only_its_repositories(db, client_as):
    client = caller("token", "admin", client_as, repositories=[Repository.objects.get(name=VISIBLE)])
    for url in reachable("token", urls(VISIBLE)):
        assert HIDDEN not in text_of(client.get(url)), url


def test_a_viewer_changes_nothing_through_the_api(db, client_as):
    client, visible = caller("token", "viewer", client_as), Repository.objects.get(name=VISIBLE)
    known = {
        "into": visible.signs.last().ref,
        "to": VISIBLE,
        "path": visible.instruction_files.first().path,
        "patterns": [visible.patterns.order_by("occurrences").first().pk],
    }
    statuses = {}
    for method, url, body in documented_writes(set(reachable("token", urls(VISIBLE))) - LOGIN_ROUTES, known):
        with nothing_written(f"{method} {url}"):
            reply = getattr(client, method)(url, body, content_type="application/json")
        statuses[f"{method} {url}"] = reply.status_code
    # Any other refusal would mean that the request never got as far as the check of the role.
    assert {asked: status for asked, status in statuses.items() if status != 403} == POSTS_THAT_ONLY_READ
    assert len(statuses) > 50


def test_a_viewer_changes_nothing_through_the_pages(db, client_as):
    """The viewer sends each form as an admin is shown it, and an empty one to every other address."""
    admin, viewer = client_as("admin"), client_as("viewer")
    Repository.objects.update(restricted=False)  # So that each form gets as far as the check of the role.
    pages, forms = reachable("member", urls(VISIBLE)), {}
    for page in pages:
        for url, body in FilledForms(page, text_of(admin.get(page))).posts:
            if url not in OWN_ACCOUNT:
                forms.setdefault(
                    (resolve(urlsplit(url).path).view_name, body.get("action"), *body), (url, body)
                )
    for (view, *_), (url, body) in forms.items():
        with nothing_written(url):
            reply = viewer.post(url, body)
        # Django's lists ignore an action that the member is not offered.
        is_list = view.endswith("_changelist") or view in ("recorder:patterns", "recorder:cascades")
        # A member may sign out machines, but is not told of other people's.
        assert reply.status_code == (404 if url.endswith("/sign-out/") else 403) or is_list, url
    assert len(forms) > 50
    for url in pages:
        for method in METHODS[1:]:
            with nothing_written(f"{method} {url}"):
                getattr(viewer, method)(url)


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
    assert {row["state"] for row in rows} >= set(verdicts.OutcomeState)
    assert {one["action"] for row in rows for one in row["proposals"]} == {
        "reword",
        "retire",
        "move",
        "offer",
        "guard",
    }


def test_the_demo_has_a_lesson_that_three_people_proposed_in_different_words(db, api_as):
    api = api_as("viewer")
    [sign] = api.get("/repos/storefront/signs?q=linter+push").json()["items"]
    assert (sign["said_by"], sign["sessions"]) == (3, 11)
    assert len(api.get(f"/repos/storefront/signs/{sign['id']}").json()["proposals"]) == 3
