import pytest

from tests.learnings.signs.backlogs import NOTES, Team, backlog, entry
from tests.support.repeating import built_once


@pytest.fixture
def team_with(make_remote, connect, reviewer):
    def start(*entries, files=None, name="app", **settings):
        remote = make_remote(name, {"CLAUDE.md": NOTES, **backlog(*entries)} if files is None else files)
        return Team(remote, connect(remote, **settings), reviewer)

    return start


@pytest.fixture
@built_once
def team(team_with):
    return team_with(entry("one"), entry("two"))
