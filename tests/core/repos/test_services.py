import io

import pytest
from django.contrib.auth.models import Group

from core.accounts.actors import COMMAND_LINE, Actor
from core.accounts.models import AuditEvent
from core.errors import OutOfDate
from core.repos.models import Repository
from core.repos.remotes import mirror_folder
from core.repos.services import form_for, save_repository
from tests.support.jobs import run_jobs

HTMX = {"HX-Request": "true"}


def test_a_wrong_path_is_refused_and_nothing_is_stored(cli, tmp_path):
    assert "There is no git repository at" in cli("repo", "add", tmp_path / "typo", exits=1).refusal
    assert cli.json("repo", "list") == []


@pytest.mark.parametrize(
    ("name", "cause"), [("app", "already exists. Give this one another"), ("a/b", "letters, digits")]
)
def test_a_bad_name_is_refused(cli, remote, name, cause):
    cli("repo", "add", remote.path)
    assert cause in cli("repo", "add", remote.path, "--name", name, exits=1).refusal


def test_a_folder_inside_a_checkout_is_refused_with_the_checkouts_name(cli, remote):
    checkout = remote.path.parent
    (checkout / ".git").mkdir()
    (checkout / "web").mkdir()
    assert f"inside the checkout {checkout}." in cli("repo", "add", checkout / "web", exits=1).refusal
    cli("repo", "add", remote.path)


class Keyboard(io.BytesIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("options", "stdin", "is_kept"),
    [
        ([], Keyboard(b"\n"), True),
        ([], Keyboard(b"y\n"), False),
        (["--yes"], Keyboard(), False),
        ([], "", False),
    ],
    ids=["declined", "confirmed", "told", "script"],
)
def test_removing_asks_a_person_first(cli, connect, remote, options, stdin, is_kept):
    connect(remote)
    cli("repo", "remove", "app", *options, stdin=stdin, exits=int(is_kept))
    assert Repository.objects.exists() == is_kept


def test_local_paths_can_be_turned_off(cli, remote, settings):
    cli("repo", "add", remote.path)
    settings.ALLOW_LOCAL_PATHS = False
    assert "turned off" in cli("repo", "add", f"file://{remote.path}", "--name", "other", exits=1).refusal
    assert "turned off" in cli("sync", exits=1).refusal


def test_connecting_by_form_shows_progress_until_the_sync_ends(client_as, remote):
    client = client_as("admin")
    page = client.post("/connect/", {"url": remote.path, "sync_minutes": 5}, follow=True)
    assert "Waiting for a worker" in page.text
    run_jobs()
    assert client.get("/repositories/app/activity/", headers=HTMX)["HX-Refresh"] == "true"
    assert "healthy" in client.get("/repositories/app/").text


def test_the_form_keeps_what_was_typed_but_no_secret(client_as):
    typed = {
        "url": "ftp://dev:hunter22@example.com/app",
        "token": "tok-12345",
        "ssh_key": "key-12345",
        "name": "shop",
    }
    page = client_as("admin").post("/connect/", typed | {"sync_minutes": 5}).text
    assert 'value="shop"' in page
    assert not any(secret in page for secret in ("hunter22", "tok-12345", "key-12345"))


def test_the_api_connects_changes_and_removes(api_as, remote):
    api = api_as("admin")
    assert api.post("/repos", {"url": str(remote.path)}).status_code == 201
    run_jobs()
    folder = mirror_folder(Repository.objects.get())
    changed = api.patch("/repos/app", {"sync_minutes": 30}).json()
    assert (changed["sync_minutes"], changed["write_mode"], folder.exists()) == (30, "branch", True)
    assert api.delete("/repos/app").status_code == 204
    assert (api.get("/repos").json()["count"], folder.exists(), remote.branches()) == (0, False, ["main"])
    actions = AuditEvent.objects.filter(repository="app").values_list("action", flat=True)
    assert list(actions) == ["repository removed", "repository changed", "repository connected"]


def test_a_restricted_repository_is_seen_by_its_groups_and_admins(cli, remote, member):
    group = Group.objects.create(name="payments")
    member("viewer").groups.add(group)
    cli("repo", "add", remote.path, "--group", "payments")

    def seen_by():
        roles = ("viewer", "reviewer", "admin")
        return [role for role in roles if Repository.objects.visible_to(Actor.of_user(member(role)))]

    assert seen_by() == ["viewer", "admin"]
    group.delete()
    assert seen_by() == ["admin"]
    cli("repo", "set", "app", "--open")
    assert seen_by() == ["viewer", "reviewer", "admin"]


def test_a_narrowed_token_does_not_widen_when_its_repository_goes(api_as, connect, make_remote):
    only, _ = connect(make_remote("one")), connect(make_remote("two"))
    api = api_as("agent", [only])
    assert [repository["name"] for repository in api.get("/repos").json()["items"]] == ["one"]
    only.delete()
    assert api.get("/repos").json()["items"] == []


def test_a_slow_save_does_not_reopen_a_repository_that_was_restricted_meanwhile(cli, connect, remote):
    Group.objects.create(name="payments")
    slow = form_for({"sync_minutes": 30}, connect(remote))
    assert slow.is_valid()
    cli("repo", "set", "app", "--group", "payments")
    save_repository(slow, by=COMMAND_LINE)
    [saved] = cli.json("repo", "list")
    assert saved["restricted"]
    assert saved["groups"] == ["payments"]
    assert saved["sync_minutes"] == 30


def test_a_slow_save_does_not_overwrite_another_address(cli, connect, make_remote):
    slow = form_for({"known_hosts": "host key"}, connect(make_remote()))
    cli("repo", "set", "app", "--url", make_remote("other").path)
    with pytest.raises(OutOfDate, match="address or credentials"):
        save_repository(slow, by=COMMAND_LINE)


def test_a_settings_page_left_open_keeps_another_admins_change(visit, cli, connect, remote):
    Group.objects.create(name="payments")
    connect(remote)
    page = visit("/repositories/app/settings/", "admin")
    cli("repo", "set", "app", "--group", "payments")
    page.fill("[name=commit_prefix]", "docs: ")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/repositories/app/")
    [saved] = cli.json("repo", "list")
    assert saved["restricted"]
    assert saved["groups"] == ["payments"]
    assert saved["commit_prefix"] == "docs: "
