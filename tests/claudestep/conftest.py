import pytest

from claudestep.formats.names import METADATA_BRANCH
from core.repos.sync.services import sync_now


@pytest.fixture
def push(remote, connect):
    """push(files, branch) commits, syncs, and returns the repository."""
    connected = []

    def push_and_sync(files, branch="main"):
        remote.push(files, branch)
        if connected:
            sync_now(connected[0])
        else:
            connected.append(connect(remote))
        return connected[0]

    return push_and_sync


@pytest.fixture
def push_metadata(push):
    return lambda text, name="tidy": push({f"projects/{name}.json": text}, METADATA_BRANCH)
