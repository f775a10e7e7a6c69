import re

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from core.accounts.members.services import accept
from core.accounts.models import AuditEvent, Invitation, User
from core.errors import OutOfDate
from tests.support.browser import PASSWORD

ACCOUNT = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


def test_a_link_lets_one_person_in_with_the_role_and_groups_that_the_admin_chose(client_as, client):
    group = Group.objects.create(name="billing")
    form = {"role": "reviewer", "email": "new@example.com", "groups": group.pk, "days": 7}
    link = re.search(r"http://testserver(/join/[\w-]+/)", client_as("admin").post("/invite/", form).text)[1]
    assert link.split("/")[2] not in str([*Invitation.objects.values(), *AuditEvent.objects.values()])

    assert client.post(link, ACCOUNT | {"role": "admin", "email": "boss@example.com"}).url == "/"

    joined = User.objects.get(username="newcomer")
    assert (joined.role, joined.email, list(joined.groups.all())) == ("reviewer", "new@example.com", [group])
    assert client.get("/").status_code == 200
    assert client.post(link, ACCOUNT | {"username": "second"}).status_code == 404
    assert "Invited by admin-a" in AuditEvent.objects.get(action="member added").note


@pytest.mark.parametrize(
    "mistake", [{"username": "COLLEAGUE"}, {"username": "signbook"}, {"password1": "1", "password2": "1"}]
)
def test_a_mistake_in_the_form_does_not_use_the_link_up(cli, client, colleague, mistake):
    link = cli("member", "invite").stdout.strip()
    assert client.post(link, ACCOUNT | mistake, HTTP_HOST="127.0.0.1").context["form"].errors
    assert Invitation.objects.get().state == "open"


def test_a_revoked_replaced_or_expired_link_is_dead(api_as, client):
    api = api_as("admin")
    revoked, replaced, expired, live = (
        api.post("/invitations", {"email": email}).json()
        for email in ("", "a@example.com", "", "A@example.com")
    )
    assert api.delete(f"/invitations/{revoked['id']}").status_code == 204
    Invitation.objects.filter(pk=expired["id"]).update(expires_at=timezone.now())
    statuses = [client.get(one["link"]).status_code for one in (revoked, replaced, expired, live)]
    assert statuses == [404, 404, 404, 200]
    states = [one["state"] for one in api.get("/invitations").json()["items"]]
    assert states == ["open", "expired", "revoked", "revoked"]


def test_of_two_people_with_the_same_link_only_the_first_gets_in(cli):
    cli("member", "invite")
    first, second = Invitation.objects.get(), Invitation.objects.get()
    accept(first, User(username="first"))
    with pytest.raises(OutOfDate):
        accept(second, User(username="second"))
    assert [member.username for member in User.objects.all()] == ["first"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"role": "agent"}, "role"),
        ({"groups": ["nope"]}, "no group called nope. An admin makes groups under"),
        ({"days": 0}, "days"),
        ({"email": "Colleague@example.com"}, "colleague has this address"),
    ],
)
def test_a_bad_invitation_is_refused_with_its_cause(api_as, colleague, body, cause):
    reply = api_as("admin").post("/invitations", body)
    assert (reply.status_code, cause in reply.text, Invitation.objects.count()) == (422, True, 0)


def test_the_list_revokes_open_invitations(client_as, cli):
    cli("member", "invite")
    chosen = {"action": "revoke", "_selected_action": Invitation.objects.get().pk}
    client_as("admin").post("/accounts/invitation/", chosen)
    assert Invitation.objects.get().state == "revoked"
