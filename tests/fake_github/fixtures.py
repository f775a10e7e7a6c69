import pytest

from core.accounts.actors import COMMAND_LINE
from core.repos.github.services import connect_repository, form_for, save_connection
from core.repos.sync.services import sync_now

WEBHOOK_SECRET = "It's a Secret to Everybody"


@pytest.fixture
def github(tmp_path):
    # Imported late: GitHub's schemas take a second to load, and most tests do without them.
    from tests.fake_github.site import FakeGitHub

    site = FakeGitHub(tmp_path / "github")
    yield site
    site.stop()


@pytest.fixture
def github_connection(db, github):
    values = {"name": "work", "url": github.url, "token": github.token, "webhook_secret": WEBHOOK_SECRET}
    return save_connection(form_for(values), by=COMMAND_LINE)


@pytest.fixture
def pick(github_connection):
    """pick(repository on the fake) connects and syncs it, in write mode pull-request."""

    def pick_and_sync(hosted):
        repository = connect_repository(github_connection, hosted.full_name, by=COMMAND_LINE)
        sync_now(repository)
        return repository

    return pick_and_sync
