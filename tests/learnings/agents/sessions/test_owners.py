import pytest
from django.contrib.auth.models import Group

from core.accounts.models import User
from learnings.agents.models import Session
from tests.learnings.agents.scripts import Script
from tests.support.people import Person, costs, send, set_team
from tests.support.repeating import built_once
from tests.support.sessions import import_session


@pytest.fixture
@built_once
def app(remote, connect):
    return connect(remote)


@pytest.fixture
def spend_by(cli):
    """The Sessions list and the Spend report must agree."""

    def read(what):
        of_sessions = dict(costs(cli.json("sessions", "--by", what)[f"by_{what}"]))
        assert dict(costs(cli.json("report", "spend", f"by_{what}", "--days=3660"))) == of_sessions
        return of_sessions

    return read


def test_a_session_is_its_senders_or_cis_or_nobodys(app, api_as, spend_by):
    send(Person("ana").api, "own", 1, headless=True)
    send(api_as("agent"), "shared", 2)
    import_session(app, "local", 4)
    import_session(app, "workflow", 8, run_id="77")
    assert spend_by("person") == {"ana": 1, "(CI)": 10, "(none)": 4}
    assert spend_by("team") == {"(CI)": 10, "(none)": 5}


def test_a_later_upload_takes_over_no_session(app, api_as, spend_by):
    ana, ben, admin = Person("ana"), Person("ben"), api_as("admin")
    send(ana.api, "hers", 1)
    send(api_as("agent"), "workflow", 2)
    import_session(app, "old", 4)
    for key, dollars in (("hers", 1), ("workflow", 2), ("old", 4)):
        send(ben.api, key, dollars)
        send(admin, key, dollars)
    send(admin, "hers", 1, person="ben")
    send(admin, "workflow", 2, person="ben")
    assert spend_by("person") == {"ana": 1, "(CI)": 2, "(none)": 4}


def test_a_session_that_the_hook_starts_with_a_failure_is_its_senders(app, api_as):
    failure = {"key": "call", "kind": "real", "tool": "Bash", "command": "make", "error": "not found"}
    Person("ana").api.post("/repos/app/hook/failures", {"session": "live", "failure": failure})
    send(api_as("agent"), "live", 1)
    assert Session.objects.get().person.username == "ana"


def test_only_an_admin_names_the_person(app, api_as):
    ana = Person("ana", "admin")
    for api in (ana.api, api_as("agent"), api_as("reviewer"), api_as("admin", [app])):
        send(api, "a", 1, person="ben", status=403)
    assert not Session.objects.exists()
    assert not User.objects.filter(username="ben").exists()


@pytest.mark.parametrize("name", ["ana", "ANA", "Ana@Example.com"])
def test_a_person_is_found_by_name_or_address(app, api_as, name):
    ana = User.objects.create(username="ana", email="ana@example.com")
    send(api_as("admin"), "a", 1, person=name)
    assert Session.objects.get().person == ana


@pytest.mark.parametrize("name", ["Ana Lee", "(CI)", "signbook", "a" * 151])
def test_a_name_that_no_member_could_have_is_refused(app, api_as, name):
    send(api_as("admin"), "a", 1, person=name, status=422)
    assert not Session.objects.exists()


def test_import_names_the_person_of_sessions_that_were_nobodys(app, cli, tmp_path, spend_by, monkeypatch):
    monkeypatch.setenv("SIGNBOOK_HOME", str(tmp_path / "home"))
    path = Script("a").reply().save(tmp_path)
    cli("import", path, "--repo", "app")
    [cost] = spend_by("person").values()
    cli("import", path, "--repo", "app", "--person", "dev@example.com")
    assert spend_by("person") == {"dev@example.com": cost}
    added = User.objects.get()
    assert not added.has_usable_password()
    assert added.email == ""


def test_sessions_of_a_mistyped_name_move_once_it_is_deactivated(app, api_as, spend_by):
    admin, ana, ben = api_as("admin"), Person("ana"), Person("ben")
    set_team("Web", "ana")
    send(admin, "hers", 1, person="anna")
    send(ben.api, "his", 2)
    send(admin, "hers", 1, person="ana")
    assert spend_by("person") == {"anna": 1, "ben": 2}

    for name in ("anna", "ben"):
        admin.patch(f"/members/{name}", {"is_active": False})
    send(ana.api, "hers", 1)
    assert spend_by("person") == {"anna": 1, "ben": 2}
    send(admin, "hers", 1, person="ana")
    send(admin, "his", 2, person="ana")
    assert spend_by("person") == {"ana": 1, "ben": 2}
    assert spend_by("team") == {"Web": 1, "(none)": 2}


def test_past_spend_stays_with_the_team_that_somebody_has_left(app, api_as, spend_by):
    ana, admin = Person("ana"), api_as("admin")
    set_team("Web", "ana")
    set_team("Data")
    send(ana.api, "first", 1)
    admin.patch("/members/ana", {"groups": ["Data"]})
    send(ana.api, "first", 1)
    send(ana.api, "second", 2)
    admin.patch("/members/ana", {"groups": [], "is_active": False})
    assert spend_by("team") == {"Web": 1, "Data": 2}
    assert spend_by("person") == {"ana": 3}


def test_sessions_with_no_team_follow_their_person_into_one(app, api_as, spend_by):
    admin = api_as("admin")
    send(Person("ana").api, "a", 1)
    send(Person("ben").api, "b", 2)
    assert spend_by("team") == {"(none)": 3}
    set_team("Web", "ana")
    assert spend_by("team") == {"Web": 1, "(none)": 2}
    admin.patch("/members/ben", {"groups": ["Web"]})
    assert spend_by("team") == {"Web": 3}
    set_team("Web", "ana", "ben", renamed="Shop")
    assert spend_by("team") == {"Shop": 3}
    set_team("Shop", "ana", "ben", is_team=False)
    assert spend_by("team") == {"(none)": 3}
    set_team("Data", "ben")
    assert spend_by("team") == {"Data": 2, "(none)": 1}
    admin.delete(f"/groups/{Group.objects.get(name='Data').pk}")
    assert spend_by("team") == {"(none)": 3}


def test_a_person_is_in_one_team_however_groups_are_given(db, api_as):
    admin = api_as("admin")
    Person("ana")
    set_team("Web", "ana")
    data, readers = set_team("Data"), set_team("Readers", "ana", is_team=False)
    for reply in (
        admin.patch("/members/ana", {"groups": ["Web", "Data"]}),
        admin.post("/invitations", {"groups": ["Web", "Data"]}),
        admin.patch(f"/groups/{data.pk}", {"members": ["ana"]}),
        admin.patch(f"/groups/{readers.pk}", {"is_team": True}),
    ):
        assert reply.status_code == 422
        assert "A person counts in one team" in reply.text
    teams = {group["name"]: group["is_team"] for group in admin.get("/groups").json()["items"]}
    assert teams == {"Data": True, "Readers": False, "Web": True}


def test_an_admin_makes_a_team_on_the_groups_page(db, client_as):
    ana, admin = Person("ana").user, client_as("admin")
    admin.post("/auth/group/add/", {"name": "Web", "is_team": "on", "members": [ana.pk]})
    assert str(ana.team) == "Web"
    second = admin.post("/auth/group/add/", {"name": "Data", "is_team": "on", "members": [ana.pk]})
    assert "ana is in Web" in second.text


def test_one_member_on_two_machines_is_one_proposer(app):
    ana, ben = Person("ana"), Person("ben")
    lesson = {"title": "Use just fmt", "problem": "fmtx is missing.", "solution": "Run `just fmt`."}
    for api, people in ((ana.api, 1), (ana.machine("desktop"), 1), (ben.machine("desktop"), 2)):
        assert api.post("/repos/app/proposals", lesson).json()["people"] == people
