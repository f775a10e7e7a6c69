import pytest

from claudestep.formats.names import METADATA_BRANCH
from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from core.repos.sync.services import sync_now
from dashboard.reports.catalogue import open_report
from dashboard.reports.exports import as_document
from dashboard.reports.filters import Filters
from dashboard.rollups.services import refresh_now
from tests.claudestep.files import metadata
from tests.support.changes import Timeline


@pytest.fixture
def work(make_remote, connect):
    """work(*pull_requests, repo=, project=) commits them as a project's metadata, syncs and adds up."""
    connected = {}

    def commit(*pulls, repo="app", project="tidy", configuration="", **fields):
        remote = connected[repo][0] if repo in connected else make_remote(repo)
        remote.push({f"projects/{project}.json": metadata(*pulls, **fields)}, METADATA_BRANCH)
        if configuration:
            remote.push({f"claude-step/{project}/configuration.yml": configuration})
        if repo in connected:
            sync_now(connected[repo][1])
        else:
            connected[repo] = remote, connect(remote, sync_minutes=0)
        refresh_now(Repository.objects.all())
        return connected[repo][1]

    return commit


@pytest.fixture
def report(db):
    """report(name, **filters) gives each figure's value and each table's rows, by default for March 2026."""

    def read(name, **filters):
        refresh_now(Repository.objects.all())
        dates = {} if "days" in filters else {"since": "2026-03-01", "until": "2026-03-31"}
        document = as_document(open_report(name, COMMAND_LINE, Filters.read(dates | filters)))
        values = {key: figure["value"] for key, figure in document["figures"].items()}
        return values | document["tables"] | {"figures": document["figures"]}

    return read


@pytest.fixture
def timeline(db):
    return Timeline(
        Repository.objects.create(name="app", url="/app.git", default_branch="trunk", sync_minutes=0)
    )
