import pytest
from django.contrib.auth.models import Group
from playwright.sync_api import expect

from core.accounts.actors import Actor
from core.accounts.members.forms import invitation_form
from core.accounts.members.services import invite
from core.accounts.models import AuditEvent, Invitation, Role, Token, User
from core.repos.tokens.services import issue_token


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
        ("group deleted", "Nobody loses access to a repository."),
    ]


def test_deleting_a_group_says_who_loses_what(client_as, api_as, cli, connect, make_remote):
    billing, support = (Group.objects.create(name=name) for name in ("billing", "support"))
    for name, values in {
        "ann": {},
        "bo": {},
        "root": {"role": "admin"},
        "gone": {"is_active": False},
    }.items():
        billing.user_set.create(username=name, **values)
    support.user_set.add(User.objects.get(username="bo"))
    connect(make_remote("ledger"), restricted=True, groups=[billing.pk])
    connect(make_remote("shop"), restricted=True, groups=[billing.pk, support.pk])
    cli("member", "invite", "--email", "new@example.com", "--group", "billing")
    losses = [
        "Access to ledger ends for ann, bo.",
        "No other group has ledger, which leaves it to admins.",
        "Access to shop ends for ann.",
        "These open invitations no longer give the group: new@example.com.",
    ]
    assert api_as("admin").get(f"/groups/{billing.pk}/losses").json() == {"losses": losses}
    client, url = client_as("admin"), f"/auth/group/{billing.pk}/delete/"
    before, after = client.get(url).text, client.post(url, follow=True).text
    assert [loss for loss in losses if loss not in before] == []
    assert " ".join(losses) in after
    assert AuditEvent.objects.get(action="group deleted").note == " ".join(losses)


def test_two_admins_edit_one_member_and_neither_change_is_lost(visit, colleague, api_as):
    page = visit(f"/members/{colleague.pk}/", "admin")
    api_as("admin").patch("/members/colleague", {"email": "new@example.com"})
    page.fill("[name=first_name]", "Col")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved colleague.")).to_be_visible()
    assert User.objects.filter(email="new@example.com", first_name="Col").exists()


def test_renaming_a_group_does_not_bring_back_a_member_removed_meanwhile(visit, colleague):
    group = colleague.groups.create(name="billing")
    page = visit(f"/auth/group/{group.pk}/change/", "admin")
    group.user_set.clear()
    page.fill("[name=name]", "payments")
    page.click("[name=_save]")
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert Group.objects.get().name == "payments"
    assert not group.user_set.exists()


@pytest.mark.parametrize(
    ("url", "body", "action"),
    [
        ("/accounts/token/add/", {"name": "ci", "role": "agent"}, "token created"),
        ("/invite/", {"role": "viewer", "days": 7}, "invitation created"),
        ("/members/{}/reset-link/", {}, "reset link created"),
    ],
)
def test_a_reload_makes_no_second_secret(client_as, colleague, url, body, action):
    client, body = client_as("admin"), body | {"csrfmiddlewaretoken": "of one page"}
    assert client.post(url.format(colleague.pk), body).status_code == 200
    assert "sent already" in client.post(url.format(colleague.pk), body, follow=True).text
    assert AuditEvent.objects.filter(action=action).count() == 1


def test_a_narrowed_admin_token_manages_nobody(api_as, connect, remote, colleague):
    api = api_as("admin", [connect(remote)])
    replies = [
        api.patch("/members/colleague", {"role": "admin"}),
        api.post("/members/colleague/reset-link"),
        api.post("/invitations", {"role": "admin"}),
        api.post("/groups", {"name": "mine"}),
    ]
    assert {reply.status_code for reply in replies} == {403}
