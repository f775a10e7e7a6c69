import pytest
from django.contrib.auth.models import Group

from core.accounts.actors import Actor
from core.accounts.forms import invitation_form
from core.accounts.invitations import invite
from core.accounts.models import AuditEvent, Invitation, Role, Token, User
from core.repos.tokens.issuing import issue_token


@pytest.fixture
def leaver(member):
    """An admin who made a token, a second token with that one, and an invitation."""
    member("admin")
    user = User.objects.create(username="leaver", role="admin")
    token, _ = issue_token("script", Role.ADMIN, by=Actor.of_user(user))
    issue_token("made by the script", Role.AGENT, by=Actor.of_token(token))
    invite(invitation_form({"role": "admin"}), by=Actor.of_user(user))
    return user


def usable_tokens():
    return sorted(token.name for token in Token.objects.all() if token.is_usable)


def test_an_admin_changes_roles_but_not_their_own(client_as, member):
    client = client_as("admin")
    User.objects.create(username="spare", role="admin")
    for user in (member("admin"), member("reviewer")):
        client.post(f"/members/{user.pk}/", {"role": "viewer", "username": "renamed"})
    roles = dict(User.objects.values_list("username", "role"))
    assert roles == {"admin-a": "admin", "spare": "admin", "reviewer-a": "viewer"}
    assert "Role: viewer" in AuditEvent.objects.get(subject="reviewer-a").note


def test_deactivation_ends_sessions_for_good(colleague, sign_in, client_as):
    browser, admin = sign_in().client, client_as("admin")
    admin.post(f"/members/{colleague.pk}/deactivate/")
    assert sign_in().status_code == 200
    admin.post(f"/members/{colleague.pk}/reactivate/")
    assert browser.get("/").url.startswith("/login/")
    assert sign_in().status_code == 302


@pytest.mark.parametrize("change", [{"is_active": False}, {"role": "reviewer"}])
def test_an_admin_who_goes_cannot_come_back_with_what_they_made(leaver, api_as, change):
    assert api_as("admin").patch("/members/leaver", change).json().items() >= change.items()
    assert (usable_tokens(), Invitation.objects.get().state) == (["admin-token"], "revoked")
    assert AuditEvent.objects.filter(action="token revoked", note="leaver made it.").count() == 2


def test_tokens_can_be_kept_so_that_ci_goes_on(leaver, client_as):
    client = client_as("admin")
    assert "made by the script, script" in client.get(f"/members/{leaver.pk}/").text
    client.post(f"/members/{leaver.pk}/deactivate/", {"keep_tokens": "on"})
    assert (usable_tokens(), Invitation.objects.get().state) == (["made by the script", "script"], "revoked")


@pytest.mark.parametrize("command", [["deactivate", "root"], ["set", "root", "--role", "viewer"]])
def test_the_last_active_admin_stays(cli, command):
    User.objects.create_superuser("root")
    User.objects.create(username="gone", role="admin", is_active=False)
    assert "only active admin" in cli("member", *command, exits=1).refusal
    cli("member", "reactivate", "gone")
    cli("member", *command)
    root = cli.json("member", "list")[1]
    assert (root["is_active"], root["role"]) in [(False, "admin"), (True, "viewer")]


def test_a_change_keeps_what_it_leaves_out(api_as, colleague):
    colleague.groups.add(Group.objects.create(name="billing"))
    reply = api_as("admin").patch("/members/colleague", {"first_name": "C"}).json()
    assert (reply["role"], reply["groups"], reply["email"]) == ("reviewer", ["billing"], colleague.email)


def test_a_group_gives_and_takes_sight_of_a_repository(api_as, connect, remote, client_as):
    api, viewer = api_as("admin"), client_as("viewer")
    group = api.post("/groups", {"name": "billing"}).json()
    connect(remote, restricted=True, groups=[group["id"]])
    assert viewer.get("/repositories/app/").status_code == 404
    assert api.patch(f"/groups/{group['id']}", {"members": ["viewer-a"]}).json()["name"] == "billing"
    assert viewer.get("/repositories/app/").status_code == 200
    api.delete(f"/groups/{group['id']}")
    assert viewer.get("/repositories/app/").status_code == 404


def test_the_group_pages_leave_one_event_for_each_change(client_as, colleague):
    client = client_as("admin")
    client.post("/auth/group/add/", {"name": "billing", "members": colleague.pk})
    group = colleague.groups.get()
    client.post(f"/auth/group/{group.pk}/change/", {"name": "payments"})
    client.post(f"/auth/group/{group.pk}/delete/", {"post": "yes"})
    assert list(AuditEvent.objects.order_by("pk").values_list("action", "note")) == [
        ("group added", "Members: colleague."),
        ("group changed", "It was called billing. Members: none."),
        ("group deleted", ""),
    ]


def test_a_narrowed_admin_token_manages_nobody(api_as, connect, remote, colleague):
    api = api_as("admin", [connect(remote)])
    replies = [
        api.patch("/members/colleague", {"role": "admin"}),
        api.post("/members/colleague/reset-link"),
        api.post("/invitations", {"role": "admin"}),
        api.post("/groups", {"name": "mine"}),
    ]
    assert {reply.status_code for reply in replies} == {403}
