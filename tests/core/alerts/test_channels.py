import pytest

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import AuditEvent
from core.alerts.channels import form_for, save_channel
from core.alerts.models import AlertMessage, Channel
from core.alerts.sending import raise_alert
from core.errors import Refused
from core.repos.models import Repository
from dashboard.maintenance import doctor
from tests.support.jobs import run_jobs
from tests.support.receivers import SECRET_PATH, SIGNING_SECRET


@pytest.fixture(autouse=True)
def _repositories(db):
    Repository.objects.bulk_create(Repository(name=name, sync_minutes=0) for name in ("app", "vault"))


def test_an_admin_adds_and_tests_a_channel_whose_url_is_never_shown(client_as, receiver):
    admin = client_as("admin")
    values = {
        "name": "team",
        "kind": "slack",
        "url": receiver.url,
        "topics": ["sync"],
        "all_repositories": "on",
    }
    assert admin.post("/alerts/add/", values).url == "/alerts/channels/team/"
    assert "A test was sent" in admin.post("/alerts/channels/team/test/", follow=True).text
    assert receiver.requests[0].json["text"] == "A test from Signbook"
    pages = [admin.get(f"/alerts/{path}").text for path in ("", "channels/team/", "channels/team/settings/")]
    assert SECRET_PATH not in str([*pages, *Channel.objects.values(), *AuditEvent.objects.values()])


def test_the_api_changes_only_what_it_is_given(api_as, receiver):
    api = api_as("admin")
    values = {"name": "team", "kind": "webhook", "url": receiver.url, "secret": SIGNING_SECRET}
    assert api.post("/channels", values | {"all_repositories": True}).status_code == 201
    changed = api.patch("/channels/team", {"repositories": ["app"], "topics": ["sync"]}).json()
    assert (changed["all_repositories"], changed["repositories"]) == (False, ["app"])
    assert api.post("/channels/team/test").json()["sent_at"]
    assert api.get("/channels/team/alerts").json()["count"] == len(receiver.requests) == 1
    assert api_as("reviewer").get("/channels").status_code == 403
    assert api.delete("/channels/team").status_code == 204


def test_the_command_reads_the_url_from_standard_input(cli, receiver):
    cli("alerts", "set", "team", "--url-stdin", "--repo", "app", stdin=f"{receiver.url}\n")
    cli("alerts", "set", "team", "--pause")
    cli("alerts", "test", "team")
    (listed,) = cli.json("alerts", "list")
    assert (listed["repositories"], listed["paused"], len(receiver.requests)) == (["app"], True, 1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"secret": ""}, "secret: A channel of the kind webhook needs this"),
        ({"url": "hooks.example.com"}, "must start with https"),
        ({"kind": "email", "recipients": "lead"}, "lead is not an e-mail address"),
        ({"repositories": []}, "either all repositories or some"),
        ({"repositories": ["nowhere"]}, "no repository called nowhere"),
    ],
)
def test_bad_settings_name_their_cause(add_channel, values, cause):
    with pytest.raises(Refused, match=cause):
        add_channel(**values)


def test_a_channel_that_loses_its_last_repository_gets_no_others(add_channel):
    channel = add_channel(repositories=["app"])
    Repository.objects.get(name="app").delete()
    assert not channel.scope.exists()


def test_narrowing_a_channel_withdraws_what_was_not_sent_yet(add_channel, receiver):
    channel = add_channel()
    raise_alert(channel, "sync", "1", AlertMessage("vault cannot be synced"))
    save_channel(form_for({"repositories": ["app"]}, channel), by=COMMAND_LINE)
    run_jobs()
    assert receiver.requests == []


def test_every_repeated_recipient_is_kept(cli):
    recipients = "--to", "a@example.com,b@example.com", "--to", "c@example.com"
    cli("alerts", "set", "leads", "--kind", "email", "--all-repos", *recipients)
    cli("alerts", "set", "leads", "--pause")
    assert Channel.objects.get().recipients == "a@example.com, b@example.com, c@example.com"


def test_admins_see_a_failing_channel_on_the_overview_until_an_alert_arrives(
    add_channel, receiver, client_as
):
    channel, admin = add_channel("slack"), client_as("admin")
    receiver.answers.append((404, b"no_service"))
    raise_alert(channel, "sync", "1", AlertMessage("The first"))
    run_jobs()
    raise_alert(channel, "sync", "2", AlertMessage("Not tried yet"))
    assert "no_service" in admin.get("/").text
    assert "no_service" in admin.get("/alerts/").text
    assert any("channel slack is failing" in finding.message for finding in doctor.examine())
    assert "no_service" not in client_as("reviewer").get("/").text
    run_jobs()
    assert "no_service" not in admin.get("/").text


def test_two_admins_keep_each_others_changes_to_a_channel(add_channel, visit):
    channel = add_channel("email")
    page = visit("/alerts/channels/email/settings/", "admin")
    save_channel(form_for({"repositories": ["app"]}, channel), by=COMMAND_LINE)
    page.fill("[name=recipients]", "new@example.com")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/channels/email/")
    channel.refresh_from_db()
    assert channel.recipients == "new@example.com"
    assert [repository.name for repository in channel.scope] == ["app"]
