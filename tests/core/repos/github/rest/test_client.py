import threading
from datetime import timedelta

import pytest

from core.repos.github.checkup import PERMISSIONS, missing_permissions
from core.repos.github.pulls import create, find_open
from core.repos.github.rest import errors, hosts
from core.repos.github.rest.client import AppKey, GitHubClient, InstallationToken, PersonalToken
from core.repos.github.rest.feeds import PULL_REQUESTS, Position
from tests.fake_github.schemas import conforming
from tests.fake_github.transport import Server

REPO = "/repos/acme/app"


@pytest.fixture
def app(github):
    return github.create("acme/app")


@pytest.fixture
def client(github):
    with GitHubClient(github.api_url, PersonalToken(github.token)) as client:
        yield client


@pytest.fixture
def installed(github):
    key = AppKey(github.app.id, github.app.private_key)
    with GitHubClient(
        github.api_url, InstallationToken(github.api_url, key, github.app.installation_id)
    ) as client:
        yield client


def read_pulls(client, position, seen):
    """Reads until the end or the rate limit, as a sync does."""
    try:
        for pulls, reached in PULL_REQUESTS.read(client, REPO, position):
            seen += [pull.number for pull in pulls]
            position = reached
    except errors.RateLimited:
        pass
    return position


def propose(client):
    return create(client, "acme/app", branch="signs", base="main", title="Signs", body="One sign")


@pytest.fixture
def branch(app):
    app.push({"README.md": "App"})
    app.push({"CLAUDE.md": "Signs"}, "signs")


def test_the_fake_cannot_send_what_github_would_not():
    with pytest.raises(AssertionError, match="merged"):
        conforming("PullRequestSimple", {"merged": True})
    with pytest.raises(ValueError, match="number"):
        conforming("PullRequestSimple", {"number": "5"})


def test_a_feed_reads_every_page_then_only_what_changed(github, app, client):
    github.page_size = 2
    numbers = [app.open_pull(f"branch-{n}") for n in range(7)]
    seen = []
    position = read_pulls(client, Position(), seen)
    assert sorted(seen) == numbers

    used, seen = github.used, []
    assert read_pulls(client, position, seen) == position
    assert (seen, github.used) == ([], used)

    app.close(2)
    read_pulls(client, position, seen)
    assert seen == [2, 7]


def test_a_feed_stopped_by_the_rate_limit_resumes_and_misses_nothing(github, app, client):
    github.page_size = 2
    for n in range(7):
        app.open_pull(f"branch-{n}")
    github.remaining, seen = 2, []
    position = read_pulls(client, Position(), seen)
    assert seen == [7, 6, 5, 4]

    app.close(1)
    github.remaining, seen = 100, []
    read_pulls(client, position, seen)
    assert seen == [4, 3, 2, 1, 7]


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "Slow down", {"retry-after": 45, "x-ratelimit-remaining": 0, "x-ratelimit-reset": 1}, 45),
        (429, "Slow down", {}, 60),
        (403, "You have exceeded a secondary rate limit", {}, 60),
    ],
)
def test_a_secondary_limit_says_how_long_to_wait(github, app, client, status, message, headers, seconds):
    github.fail("GET", "app", status, message=message, headers=headers)
    with pytest.raises(errors.RateLimited) as limited:
        client.get(REPO)
    assert limited.value.seconds == seconds


def test_the_primary_limit_waits_for_its_reset(github, app, client):
    github.remaining = 0
    with pytest.raises(errors.RateLimited) as limited:
        client.get(REPO)
    assert 800 < limited.value.seconds <= 901


def test_a_missing_permission_is_named_and_is_no_rate_limit(github, app):
    with GitHubClient(github.api_url, PersonalToken(github.add_token(without=["actions=read"]))) as client:
        with pytest.raises(errors.GitHubForbidden, match="actions=read"):
            client.get(f"{REPO}/actions/artifacts")
        assert [found.name for found in missing_permissions(client, "acme/app", PERMISSIONS)] == [
            "Actions: read"
        ]
    assert app.pulls == {}


@pytest.mark.parametrize("header", ["Link", "Location"])
def test_credentials_never_follow_a_pointer_to_another_origin(github, app, client, header):
    elsewhere = f"{github.storage.url}/1"
    status, value = (200, f'<{elsewhere}>; rel="next"') if header == "Link" else (301, elsewhere)
    github.fail("GET", "pulls", status, headers={header: value})
    with pytest.raises(errors.GitHubError, match="another host"):
        list(client.get_all(f"{REPO}/pulls"))
    assert github.storage.requests == []


def test_a_download_leaves_the_token_behind_and_is_capped(github, app, client):
    path = f"{REPO}/actions/artifacts/{app.upload('cost', b'12345')['id']}/zip"
    assert client.download(path, 5) == b"12345"
    assert "Authorization" not in github.storage.requests[0].headers
    with pytest.raises(errors.TooLarge):
        client.download(path, 4)


def test_a_post_to_a_renamed_repository_stays_a_post(app, branch, client):
    app.rename("acme/renamed")
    assert propose(client).number == 1


@pytest.mark.parametrize("status", [502, None])
def test_a_pull_request_created_behind_a_lost_reply_is_found_not_sent_again(
    github, app, branch, client, status
):
    github.fail("POST", "pulls", status, after_acting=True)
    assert propose(client).number == 1
    assert len(github.calls("POST")) == 1


def test_a_post_that_truly_failed_is_reported_not_sent_again(github, app, branch, client):
    github.fail("POST", "pulls", 502)
    with pytest.raises(errors.GitHubUnavailable, match="502"):
        propose(client)
    assert len(github.calls("POST")) == 1


def test_a_duplicate_finds_the_open_pull_request_and_not_a_forks(app, branch, client):
    propose(client)
    app.open_pull("signs", fork=True)
    assert propose(client).number == find_open(client, "acme/app", "signs").number == 1


def test_an_installation_token_is_reused_until_github_refuses_it(github, app, installed):
    installed.get(REPO)
    installed.get(REPO)
    assert len(github.app.issued) == 1
    github.app.expire_tokens()
    assert installed.get(REPO).body["full_name"] == "acme/app"
    assert len(github.app.issued) == 2


def test_an_installation_token_near_its_end_is_replaced(github, app, installed):
    github.app.token_life = timedelta(minutes=2)
    assert installed.credentials.token() != installed.credentials.token()


@pytest.mark.parametrize("credentials", [PersonalToken("wrong"), AppKey("1", "not a key")])
def test_bad_credentials_are_named(github, credentials):
    with GitHubClient(github.api_url, credentials) as client, pytest.raises(errors.BadCredentials):
        client.get("/user")


def test_a_silent_server_times_out():
    released = threading.Event()
    server = Server(lambda request: released.wait() and None)
    with GitHubClient(server.url, PersonalToken("t"), timeout=0.05) as client:
        with pytest.raises(errors.GitHubUnavailable, match="did not answer within"):
            client.get("/user")
        released.set()
    server.stop()


def test_a_site_that_is_no_github_is_named(github):
    with (
        GitHubClient(github.url, PersonalToken("t")) as client,
        pytest.raises(errors.GitHubUnavailable, match="Is it a"),
    ):
        client.get("/user")


@pytest.mark.parametrize(
    ("typed", "api"),
    [
        ("github.com", "https://api.github.com"),
        ("https://api.github.com/", "https://api.github.com"),
        (" https://Git.Example.com:8443/api/v3 ", "https://git.example.com:8443/api/v3"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com"),
    ],
)
def test_the_api_is_found_from_any_spelling_of_the_site(typed, api):
    assert hosts.api_url(hosts.web_url(typed)) == api


@pytest.mark.parametrize("typed", ["", "http://git.example.com", "https://user:pw@git.example.com", "a b"])
def test_an_unsafe_address_is_refused(typed):
    with pytest.raises(ValueError, match="address"):
        hosts.web_url(typed)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://github.com/acme/app.git", "acme/app"),
        ("git@github.com:acme/my.app.git", "acme/my.app"),
        ("ssh://git@github.com/acme/app/", "acme/app"),
        ("https://github.com.example.com/acme/app", None),
        ("https://github.com/acme/..", None),
        ("/srv/git/app", None),
    ],
)
def test_a_git_url_names_its_repository(url, name):
    assert hosts.full_name(url, hosts.PUBLIC_URL) == name
