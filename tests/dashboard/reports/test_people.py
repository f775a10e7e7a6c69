"""Who sees which figures of people and teams, in reports, sessions, budgets and alerts."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from core.alerts.models import Channel
from core.repos.models import Repository
from dashboard.alerts.digest import digest
from dashboard.alerts.events import budgets_reached
from dashboard.rollups.periods import Period
from dashboard.rollups.services import refresh_now
from learnings.agents.models import LastReport, Session
from learnings.agents.protocol import Agent
from tests.claudestep.files import operation, pull_request
from tests.support.people import Person, costs, send, set_team
from tests.support.repeating import built_once

SESSIONS = "/agents/session/"


@pytest.fixture
@built_once
def firm(remote, connect, api_as):
    """The dearer a person, the later their name."""
    connect(remote)
    ana, ben, zoe = Person("ana"), Person("benedikt"), Person("zoe.k", "reviewer")
    set_team("Web", "ana", "benedikt")
    set_team("Data", "zoe.k")
    send(ana.api, "a", 1)
    send(ben.api, "b", 2)
    send(zoe.api, "z", 4, agent=Agent.CODEX)
    send(api_as("agent"), "ci", 8)
    refresh_now(Repository.objects.all())
    return SimpleNamespace(ana=ana, ben=ben, zoe=zoe, admin=api_as("admin"))


def tables_of(api, report="spend", **filters):
    return api.get(f"/reports/{report}", filters).json()["tables"]


def test_everyone_sees_teams_and_agents(firm):
    tables = tables_of(firm.ana.api)
    assert costs(tables["by_team"]) == [("Data", 4), ("Web", 3), ("(CI)", 8)]
    assert costs(tables["by_agent"]) == [("claude", 11), ("codex", 4)]
    assert costs(tables_of(firm.ana.api, team="Data")["by_repository"]) == [("app", 4)]
    assert costs(tables_of(firm.ana.api, agent="claude")["by_team"]) == [("Web", 3), ("(CI)", 8)]
    assert firm.ana.api.get("/sessions/totals?agent=codex&team=Data").json()["cost_usd"] == 4


def test_people_are_listed_by_name_and_others_are_one_row(firm, api_as):
    expected = [
        (firm.admin, [("ana", 1), ("benedikt", 2), ("zoe.k", 4), ("(CI)", 8)]),
        (firm.ben.api, [("benedikt", 2), ("(CI)", 8), ("(others)", 5)]),
        (api_as("reviewer"), [("(CI)", 8), ("(others)", 7)]),
        (api_as("admin", Repository.objects.all()), [("(CI)", 8), ("(others)", 7)]),
    ]
    for api, rows in expected:
        assert costs(tables_of(api)["by_person"]) == rows
        assert costs(api.get("/sessions/cost?by=person").json()["items"]) == rows


def test_a_member_drills_down_to_their_own_figures(firm):
    page = firm.ben.browser.get("/reports/spend/?by=person").text
    assert "person=benedikt" in page
    assert "others%29" not in page
    entries = firm.ben.browser.get("/reports/spend/entries/?person=benedikt&format=json")
    assert [(row["session"], row["team"]) for row in json.loads(entries.getvalue())] == [("b", "Web")]
    assert firm.ben.api.get("/repos/app/sessions/b").json()["person"] == "benedikt"
    assert "benedikt</dd>" not in firm.ana.browser.get(Session.objects.get(key="b").get_absolute_url()).text


def test_a_teams_total_leaves_out_what_is_in_no_total(work, api_as):
    work(pull_request(1, 1, "merged", [operation(5, workflow_run_id=77)]))
    set_team("Web", Person("ana").user.username)
    send(api_as("admin"), "twice", 3, at="2026-03-02T09:00:00Z", person="ana", run_id="77")
    refresh_now(Repository.objects.all())
    tables = tables_of(api_as("admin"), month="2026-03")
    assert costs(tables["by_team"]) == [("(CI)", 5)]
    assert costs(tables["by_person"]) == [("(CI)", 5)]


@pytest.mark.parametrize("one_person", ["person=zoe.k", "team=Data"])
def test_nobody_gets_one_persons_failures_counted(firm, client_as, cli, one_person):
    assert firm.admin.get(f"/sessions/totals?{one_person}").json()["failures"] is None
    assert [row["failures"] for row in firm.admin.get(f"/sessions?{one_person}").json()["items"]] == [None]
    assert cli.json("sessions", f"--{one_person}")["failures"] is None
    assert "Failures" not in cli("sessions", f"--{one_person}").stdout
    admin = client_as("admin")
    assert "mistake" not in admin.get(f"{SESSIONS}?{one_person}&o=6").text.lower()
    for by_failures in ("failures=real", "failures_real__gt=0"):
        assert admin.get(f"{SESSIONS}?{one_person}&{by_failures}").url == f"{SESSIONS}?{one_person}"


def test_one_persons_overview_lists_no_mistakes(firm):
    assert tables_of(firm.admin, "overview")["patterns"]
    assert tables_of(firm.admin, "overview", person="ana")["patterns"] == []


def test_failures_are_counted_for_a_team_and_for_ci(firm, client_as):
    assert firm.ana.api.get("/sessions/totals?team=Web").json()["failures"]["real"] == 2
    assert firm.ana.api.get("/sessions/totals?person=(CI)").json()["failures"]["real"] == 1
    assert "ana (1)" not in client_as("admin").get(f"{SESSIONS}?failures=real&_facets=True").text


def test_budgets_are_for_a_team_an_agent_or_a_person(firm, cli):
    for subject in ("--team=Web", "--agent=codex", "--person=ana", "--person=zoe.k"):
        cli("budget", "set", "4", subject)
    everyones = [("agent codex", 4), ("team Web", 3)]
    own = [everyones[0], ("person ana", 1), everyones[1]]
    assert costs(tables_of(firm.ben.api, "budgets")["budgets"]) == everyones
    assert costs(tables_of(firm.ana.api, "budgets")["budgets"]) == own
    assert len(tables_of(firm.admin, "budgets")["budgets"]) == 4
    assert costs(tables_of(firm.admin, "budgets", team="Web")["budgets"]) == [("team Web", 3)]
    assert tables_of(firm.admin, "budgets", repo="app")["budgets"] == []
    assert firm.admin.delete("/budgets?person=ana").status_code == 204
    assert costs(tables_of(firm.ana.api, "budgets")["budgets"]) == everyones


def test_a_teams_budget_is_set_on_its_page(firm, client_as):
    set_team("R/D")
    admin = client_as("admin")
    page = admin.post("/budgets/budget/add/", {"subject": "/team/R/D", "monthly_usd": "9"}, follow=True)
    assert page.status_code == 200
    assert [row["team"] for row in tables_of(firm.admin, "budgets")["budgets"]] == ["R/D"]


@pytest.mark.parametrize(
    ("subject", "refusal"),
    [
        (["--team=Nope"], "no team called Nope"),
        (["--person=nope"], "no member called nope"),
        (["--agent=nope"], "no agent called nope"),
        (["--team=Web", "--repo=app"], "Name only one"),
    ],
)
def test_a_budget_for_an_unknown_or_double_subject_is_refused(db, cli, subject, refusal):
    assert refusal in cli("budget", "set", "4", *subject, exits=1).refusal


def test_a_channel_hears_of_teams_and_agents_but_of_no_person(firm, cli):
    cli("budget", "set", "3", "--team=Web")
    cli("budget", "set", "3.21", "--person=zoe.k")
    Person("silent")
    channel = Channel.objects.create(name="all", kind="email", all_repositories=True)
    alerts = [event.compose() for event in budgets_reached(channel)]
    assert [one.title for one in alerts] == [
        "A personal budget is used up",
        "The budget for team Web is used up",
    ]
    week = digest(channel, Period.week_of(timezone.localdate()))
    said = repr([*alerts, week])
    assert "By team: Data ($4.00), Web ($3.00), CI ($8.00)." in said
    assert "By agent: claude ($11.00), codex ($4.00)." in said
    assert "1 of 4 people has reported no session" in said
    for private in ("zoe", "benedikt", "silent", "3.21"):
        assert private not in said

    narrow = Channel.objects.create(name="one", kind="email")
    narrow.repositories.set(Repository.objects.all())
    assert list(budgets_reached(narrow)) == []


def test_coverage_says_who_has_reported_from_where(firm, cli):
    Person("never")
    Person("manager")
    cli("member", "set", "manager", "--runs-no-agents")
    Person("gone")
    cli("member", "deactivate", "gone")
    send(firm.ana.machine("desktop", "0.3.1"), "a2", 1, agent=Agent.CODEX)
    send(firm.admin, "i", 1, person="imported")
    LastReport.objects.filter(person=firm.ben.user).update(at=timezone.now() - timedelta(days=15))

    tables = cli.json("report", "coverage")["tables"]
    assert [(row["name"], row["team"], row["state"], row["agents"]) for row in tables["people"]] == [
        ("ana", "Web", "reporting", "claude, codex"),
        ("benedikt", "Web", "quiet", "claude"),
        ("imported", "(none)", "reporting", "claude"),
        ("never", "(none)", "never", None),
        ("zoe.k", "Data", "reporting", "codex"),
    ]
    machines = {row["machine"]: (row["name"], row["version"], row["agents"]) for row in tables["machines"]}
    assert machines["desktop"] == ("ana", "0.3.1", "codex")
    assert machines["never-laptop"] == ("never", None, None)
    assert machines["agent-token"] == ("(CI)", "before 0.2.0", "claude")
    assert tables["by_team"][1] == {"name": "Web", "people": 2, "reporting": 1, "quiet": 1, "never": 0}

    assert [row["name"] for row in cli.json("report", "coverage", "never")] == ["never"]

    as_member = tables_of(firm.ben.api, "coverage")
    assert as_member["by_team"] == tables["by_team"]
    assert [row["name"] for row in as_member["people"] + as_member["machines"]] == ["benedikt"] * 2


@pytest.mark.parametrize("path", ["/", "/reports/spend/", "/reports/budgets/", SESSIONS])
def test_totals_say_when_people_are_not_reporting(firm, path):
    browser = firm.ana.browser
    assert "reported no session" not in browser.get(path).text
    Person("new")
    assert "1 of 4 people has reported no session in the last 14 days" in browser.get(path).text


def test_the_note_is_about_the_chosen_team_and_reaches_scripts(firm, cli):
    Person("new")
    set_team("Data", "zoe.k", "new")
    assert "1 of 2 people" in cli("sessions", "--team=Data").stdout
    assert "1 of 2 people" in cli("report", "spend", "--team=Data").stdout
    assert cli.json("sessions", "--team=Web")["not_reporting"] == 0
    assert firm.ana.api.get("/reports/spend").json()["not_reporting"] == 1
