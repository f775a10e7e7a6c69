import pytest
from playwright.sync_api import expect

from core.accounts.actors import COMMAND_LINE
from core.accounts.encryption import unseal
from core.accounts.models import AuditEvent
from core.errors import Refused
from core.repos.github.models import Connection, Link
from core.repos.github.rest import hosts
from core.repos.github.services import form_for, save_connection
from core.repos.models import Repository
from core.repos.sync.services import sync_now

FILES = {"claude-chain/tidy/spec.md": "- [ ] First\n"}


@pytest.fixture
def app(github):
    return github.create("acme/app", FILES)


def test_a_token_connects_lists_and_picks(github, app, cli):
    github.page_size = 1
    github.create("acme/other")
    assert (
        "as operator"
        in cli("github", "add", github.url, "--name", "work", "--token-stdin", stdin=github.token).output
    )
    assert [found["full_name"] for found in cli.json("github", "repos", "work")] == ["acme/app", "acme/other"]
    cli("github", "pick", "work", "acme/app")
    repository = Repository.objects.get()
    assert (repository.write_mode, repository.projects.count()) == ("pull-request", 1)
    stored = [*Connection.objects.values(), *AuditEvent.objects.values(), cli.json("github", "list")]
    assert github.token not in str(stored)
    assert not github.calls("POST")


def test_an_app_gives_git_a_fresh_token_when_the_last_has_expired(github, app, cli, tmp_path):
    key = tmp_path / "app.pem"
    key.write_text(github.app.private_key, newline="\r\n")
    cli("github", "add", github.url, "--name", "work", "--app-id", github.app.id, "--private-key", key)
    assert len(cli.json("github", "repos", "work")) == 1
    cli("github", "pick", "work", "acme/app")
    github.app.expire_tokens()
    app.push({"claude-chain/neat/spec.md": "- [ ] First\n"})
    assert cli("sync").stderr == ""
    assert (Repository.objects.get().projects.count(), len(github.app.issued)) == (2, 2)


def test_secrets_that_an_error_emptied_are_asked_for_again(github, visit):
    page = visit("/github/connect/", "admin")
    connect = page.get_by_role("button", name="Connect", exact=True)
    page.fill("[name=url]", "not an address")
    page.fill("[name=token]", github.token)
    connect.click()
    expect(page.get_by_text("Enter again: Personal token.")).to_be_visible()
    assert github.token not in page.content()

    page.fill("[name=url]", github.url)
    connect.click()
    expect(page.get_by_text("Enter it again.")).to_be_visible()
    assert not Connection.objects.exists()

    page.fill("[name=token]", github.token)
    connect.click()
    page.wait_for_url(lambda url: "connect/" not in url)
    assert Connection.objects.get().account == "operator"


def test_a_slow_save_keeps_a_secret_that_was_stored_meanwhile(github_connection):
    slow = form_for({"trusted_authors": "ann"}, Connection.objects.get())
    save_connection(form_for({"webhook_secret": "newer"}, Connection.objects.get()), by=COMMAND_LINE)
    saved = save_connection(slow, by=COMMAND_LINE)
    assert saved.trusted_authors == "ann"
    assert unseal(Connection.objects.get().sealed_webhook_secret) == "newer"


def test_an_app_can_take_the_place_of_an_emptied_token(github, client_as):
    app = {"app_id": github.app.id, "private_key": github.app.private_key}
    client_as("admin").post("/github/connect/", {"url": github.url, "emptied-token": "1", **app})
    assert Connection.objects.get().account.startswith("the App")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"token": "wrong"}, "wrong, revoked or expired"),
        ({"token": "two words"}, "one word"),
        ({"app_id": "1"}, "needs its private key"),
        ({"app_id": "1", "private_key": "nonsense"}, "not an RSA key"),
        ({"app_id": "1", "token": "t"}, "not both"),
    ],
)
def test_bad_credentials_are_named_and_not_stored(github, api_as, values, cause):
    reply = api_as("admin").post("/github", {"url": github.url, **values})
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    assert not Connection.objects.exists()


def test_credentials_cannot_be_moved_to_another_server(github, github_connection, api_as):
    assert api_as("admin").patch("/github/work", {"url": github.storage.url}).status_code == 422
    assert github.storage.requests == []


def test_only_admins_reach_connections(github_connection, api_as, client_as):
    api, client = api_as("reviewer"), client_as("reviewer")
    replies = [api.get("/github"), api.post("/github"), api.post("/github/work/test")]
    replies += [client.get(github_connection.get_absolute_url() + page) for page in ("", "repositories/")]
    assert {reply.status_code for reply in replies} == {403}


def test_the_test_names_each_missing_permission_and_changes_nothing(github, app, github_connection, cli):
    cli("github", "test", "work")
    weak = github.add_token(without=["actions=read", "pull_requests=write", "contents=write"])
    cli("github", "set", "work", "--token-stdin", stdin=weak)
    output = cli("github", "test", "work", exits=1).output
    assert [line.split("“")[1].split("”")[0] for line in output.splitlines()] == [
        "Actions: read",
        "Contents: write",
        "Pull requests: write",
    ]
    assert "cannot see it" in cli("github", "test", "work", "acme/secret", exits=1).output
    assert app.pulls == {}


def test_the_test_asks_only_for_what_the_write_mode_needs(github, app, pick, cli):
    pick(app)
    cli("repo", "set", "app", "--write", "off")
    cli("github", "set", "work", "--token-stdin", stdin=github.add_token(without=["contents=write"]))
    assert "Every permission" in cli("github", "test", "work").output


def test_a_url_on_a_known_github_uses_its_connection(app, github_connection, cli):
    cli("repo", "add", app.clone_url)
    assert (Link.objects.get().github_id, Repository.objects.get().write_mode) == (app.id, "pull-request")
    assert "used by 1 repository" in cli("github", "remove", "work", exits=1).refusal


def test_on_github_com_a_repositorys_own_token_is_enough(github, app, cli, monkeypatch):
    monkeypatch.setattr(hosts, "PUBLIC_URL", github.url)
    monkeypatch.setattr(hosts, "api_url", lambda site: github.api_url)
    cli("repo", "add", app.clone_url, "--token-stdin", stdin=github.token)
    link = Link.objects.get()
    assert (link.repository.write_mode, link.connection.has_credentials) == ("pull-request", False)


def test_a_repository_connected_by_git_alone_keeps_its_data_when_picked(github, app, cli):
    cli("repo", "add", app.clone_url, "--token-stdin", stdin=github.token)
    assert "needs GitHub's API" in cli("repo", "set", "app", "--write", "pull-request", exits=1).refusal
    project = Repository.objects.get().projects.get()
    cli("github", "add", github.url, "--name", "work")
    cli("github", "pick", "work", "ACME/app")
    cli("repo", "set", "app", "--write", "pull-request")
    assert Link.objects.get().repository.projects.get() == project


@pytest.mark.parametrize("old_name_reused", [False, True])
def test_a_rename_is_followed(github, app, pick, old_name_reused):
    repository = pick(app)
    app.rename("acme/shop")
    if old_name_reused:
        github.create("acme/app", {"claude-chain/foreign/spec.md": "- [ ] Not ours\n"})
    sync_now(repository)
    assert (repository.url, repository.github.full_name) == (app.clone_url, "acme/shop")
    assert [project.name for project in repository.projects.all()] == ["tidy"]


def test_another_repository_under_the_same_name_is_not_read_until_picked(github, app, pick):
    repository = pick(app)
    github.repositories.remove(app)
    successor = github.create("acme/app", FILES)
    with pytest.raises(Refused, match="no longer the repository"):
        sync_now(repository)
    assert pick(successor).github.github_id == successor.id


def test_an_admin_connects_tests_and_picks_in_the_browser(github, app, visit):
    github.create("acme/other")
    page = visit("/github/connect/", "admin")
    page.fill("[name=url]", github.url)
    page.fill("[name=token]", github.add_token(without=["actions=read"]))
    page.get_by_role("button", name="Connect", exact=True).click()
    page.get_by_role("button", name="Test connection").click()
    expect(page.locator("#checkup")).to_contain_text("“Actions: read” is missing")
    page.get_by_label("Search repositories").fill("app")
    expect(page.get_by_label("acme/other")).to_have_count(0)
    page.get_by_label("acme/app").check()
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_role("link", name="acme/app")).to_be_visible()
