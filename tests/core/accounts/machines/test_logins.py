from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.db.models import F

from core.accounts.actors import COMMAND_LINE
from core.accounts.machines.api import DEVICE_GRANT
from core.accounts.machines.logins import GUESSES, LIFETIME, STARTS
from core.accounts.machines.services import issue_personal_token
from core.accounts.members.services import deactivate, reactivate
from core.accounts.models import AuditEvent, MachineLogin, Token, User
from core.repos.models import Repository
from tests.conftest import ApiClient


@pytest.fixture
def codes(db, client):
    return client.post("/api/v1/login/code", {"machine": "walnut"}).json()


@pytest.fixture
def poll(client, codes):
    form = {"grant_type": DEVICE_GRANT, "device_code": codes["device_code"]}
    return lambda: client.post("/api/v1/login/token", form).json()


def api_with(secret, **headers):
    return ApiClient(headers={"Authorization": f"Bearer {secret}", **headers})


def machine_of(member, name="walnut"):
    return api_with(issue_personal_token(member, name))


def test_a_confirmed_code_gives_one_agent_token_in_the_members_name(codes, poll, client_as):
    assert poll()["error"] == "authorization_pending"
    typed = codes["user_code"].lower().replace("-", " ")
    assert "Sign walnut in as admin-a?" in client_as("admin").post("/device/", {"code": typed}).text
    assert not Token.objects.exists()
    client_as("admin").post("/device/", {"code": typed, "answer": "confirmed"})

    api = api_with(poll()["access_token"], **{"User-Agent": "signbook/0.2.1"})
    me = api.get("/me").json()
    assert me["name"] == "admin-a"
    assert me["role"] == "agent"
    assert me["machine"]["client_version"] == "0.2.1"
    assert "personal token has the role agent" in api.get("/tokens").json()["detail"]
    assert poll()["error"] == "invalid_grant"
    assert AuditEvent.objects.filter(actor="admin-a", action="machine confirmed", subject="walnut").exists()


def test_a_denied_code_cannot_be_confirmed_afterwards(codes, poll, client_as):
    for role, answer in ("viewer", "denied"), ("admin", "confirmed"):
        page = client_as(role).post("/device/", {"code": codes["user_code"], "answer": answer})
    assert "No machine waits" in page.text
    assert poll()["error"] == "access_denied"


def test_a_code_expires(codes, poll, client_as):
    MachineLogin.objects.update(started_at=F("started_at") - LIFETIME)
    page = client_as("viewer").post("/device/", {"code": codes["user_code"], "answer": "confirmed"})
    assert "No machine waits" in page.text
    assert poll()["error"] == "expired_token"


def test_asking_too_often_lengthens_the_interval(codes, poll):
    def poll_after(seconds):
        MachineLogin.objects.update(polled_at=F("polled_at") - timedelta(seconds=seconds))
        return poll()["error"]

    assert poll_after(0) == "authorization_pending"
    assert poll_after(0) == "slow_down"
    assert poll_after(codes["interval"]) == "slow_down"
    assert poll_after(codes["interval"] + 10) == "authorization_pending"


def test_guessing_is_stopped_and_a_right_code_buys_no_more_guesses(codes, client_as):
    def enter(code):
        return client_as("viewer").post("/device/", {"code": code}).text

    for _ in range(GUESSES.per_name):
        assert "walnut" in enter(codes["user_code"])
        assert "No machine waits" in enter("AAAA-AAAA")
    assert "too many attempts" in enter(codes["user_code"])
    assert "walnut" in client_as("reviewer").post("/device/", {"code": codes["user_code"]}).text


def test_a_stranger_cannot_start_logins_without_end(db, client):
    for _ in range(STARTS.per_name_and_address):
        client.post("/api/v1/login/code", {"machine": "walnut"})
    assert client.post("/api/v1/login/code", {"machine": "walnut"}).status_code == 429


@pytest.mark.parametrize("name", [" ", "a\0b", "a\nb", "a" * 101])
def test_a_machine_needs_a_plain_name(db, client, name):
    assert client.post("/api/v1/login/code", {"machine": name}).status_code == 422


def test_a_personal_token_sees_what_its_member_sees_now(member):
    dana, group = member("viewer"), Group.objects.create(name="payments")
    Repository.objects.create(name="ledger", restricted=True).groups.add(group)
    api = machine_of(dana)

    def sees_it():
        listed = bool(api.get("/repos").json()["items"])
        assert (api.get("/repos/ledger/advice").status_code == 200) == listed
        return listed

    assert not sees_it()
    dana.groups.add(group)
    assert sees_it()
    dana.groups.clear()
    assert not sees_it()
    User.objects.update(role="admin")
    assert sees_it()
    User.objects.update(role="reviewer")
    assert not sees_it()


def test_deactivation_ends_a_personal_token_for_good(member):
    dana = member("viewer")
    api = machine_of(dana)
    deactivate(dana, by=COMMAND_LINE, keep_tokens=True)
    assert api.get("/me").status_code == 401
    reactivate(dana, by=COMMAND_LINE)
    assert api.get("/me").status_code == 401


def test_members_see_and_revoke_only_their_own_machines(member, client_as, api_as):
    walnut, hazel = machine_of(member("viewer")), machine_of(member("viewer"), "hazel")
    pecan = machine_of(member("admin"), "pecan")
    ids = {one["name"]: one["id"] for one in api_as("admin").get("/machines").json()["items"]}
    assert [one["name"] for one in walnut.get("/machines").json()["items"]] == ["hazel", "walnut"]
    assert api_as("reviewer").get("/machines").json()["items"] == []
    assert "pecan" not in client_as("viewer").get("/machines/").text

    assert walnut.delete(f"/machines/{ids['pecan']}").status_code == 404
    assert pecan.delete(f"/machines/{ids['walnut']}").status_code == 404
    assert client_as("viewer").post(f"/machines/{ids['pecan']}/sign-out/").status_code == 404
    assert walnut.delete(f"/machines/{ids['hazel']}").status_code == 204
    assert hazel.get("/me").status_code == 401
    client_as("viewer").post(f"/machines/{ids['walnut']}/sign-out/")
    assert walnut.get("/me").status_code == 401
    assert pecan.get("/me").status_code == 200


def test_an_admin_revokes_one_members_machine_of_a_common_name(member, cli, client_as):
    theirs, anothers = machine_of(member("viewer")), machine_of(member("reviewer"))
    assert "walnut" in client_as("admin").get(member("viewer").get_absolute_url()).text
    assert [one["member"] for one in cli.json("token", "list")] == ["reviewer-a", "viewer-a"]
    assert "--member" in cli("token", "revoke", "walnut", exits=1).refusal
    cli("token", "revoke", "walnut", "--member", "viewer-a")
    assert theirs.get("/me").status_code == 401
    assert anothers.get("/me").status_code == 200
