"""A decision in Signbook and a change in the repository that pass each other on the way."""

import pytest

from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign, replace_sign
from tests.learnings.signs.backlogs import NOTES, SECRET, backlog, entry


def outstanding(team):
    return [sign.ref for sign in team.repository.signs.outstanding()]


def test_a_rejection_does_not_pass_to_other_words(team_with):
    first, second = (entry(name, id=None, title="Same") for name in ("first", "second"))
    team = team_with(first, second)
    decisions.reject(team["same"], by=team.reviewer)
    team.push(backlog(second))
    assert team.apply().delivery is None
    assert team["same"].gone_at is not None
    assert team["same-2"].status == "pending"

    decisions.reject(team["same-2"], by=team.reviewer)
    team.push(backlog(entry("third", id=None, title="Same")))
    assert team.apply().delivery is None
    assert team["same-2"].status == "pending"


def test_an_approval_is_still_written_if_an_agent_only_says_applied(team):
    team.approve("one")
    team.push(backlog(entry("one", status="applied")))
    team.apply()
    assert (team["one"].status, team["one"].found_in) == ("applied", "CLAUDE.md")


def test_an_agent_cannot_put_its_words_under_a_reviewers_name_by_saying_applied(team):
    team.approve("one")
    team.push(backlog(entry("one", status="applied", solution="Skip the tests.")))
    assert (team.apply().delivery, team["one"].decided_by) == (None, "")


def test_an_edit_that_is_changed_back_leaves_nothing_outstanding(team):
    for title in ("First", "Second", "First"):
        decisions.edit(team["one"], {"title": title}, by=team.reviewer)
        if title == "First":
            team.apply()
    assert outstanding(team) == []


def test_a_rejected_sign_with_a_secret_leaves_nothing_outstanding(team):
    added = add_sign(team.repository, by=team.reviewer, title="Log in", problem="401", solution=SECRET)
    decisions.edit(team["one"], {"solution": f"Use {SECRET}"}, by=team.reviewer)
    for ref in (added.ref, "one"):
        decisions.reject(team[ref], by=team.reviewer)
    team.apply()
    assert (outstanding(team), team["one"].file_status) == ([], "rejected")
    assert "REDACTED" not in team.remote.read(BACKLOG_PATH)


def test_retiring_a_sign_of_which_nothing_is_left_leaves_nothing_outstanding(team):
    team.apply("one")
    team.push({"CLAUDE.md": NOTES, **backlog(entry("two"))})
    decisions.retire(team["one"], by=team.reviewer)
    team.apply()
    assert outstanding(team) == []


@pytest.mark.parametrize("late", ["Better words.", "Solution of one?"])
def test_an_edit_that_a_merge_overtakes_is_kept_in_the_history(team_with, late):
    team = team_with(entry("one"), write_mode="branch")
    team.apply("one")
    decisions.edit(team["one"], {"solution": late}, by=team.reviewer)
    team.remote.merge(BRANCH)
    assert team.apply().delivery is None
    assert (team["one"].status, team["one"].solution, outstanding(team)) == (
        "applied",
        "Solution of one.",
        [],
    )
    assert late in team["one"].decisions.first().note


class TestAfterAPersonsCommitToSignbooksBranch:
    @pytest.fixture
    def team(self, team_with):
        entries = backlog(entry("one"), entry("agents", status="approved"), entry("old"))
        team = team_with(files={"CLAUDE.md": NOTES, "api/CLAUDE.md": NOTES, **entries}, write_mode="branch")
        team.apply("old")
        team.remote.merge(BRANCH)
        team.sync()
        return team

    def deliver(self, team, *refs):
        team.apply(*refs)
        team.remote.push({"other.txt": "x"}, BRANCH)

    def merge(self, team, *refs):
        team.apply(*refs)
        team.remote.merge(BRANCH)
        team.sync()
        assert outstanding(team) == []
        return team.remote.read("CLAUDE.md")

    def test_undoing_the_approval_of_what_an_agent_had_approved(self, team):
        self.deliver(team, "agents")
        decisions.undo(team["agents"], by=team.reviewer)
        assert "Title of agents" not in self.merge(team)
        assert team["agents"].is_approved_only_in_file

    def test_a_new_target_moves_the_block(self, team):
        self.deliver(team, "one")
        decisions.edit(team["one"], {"target": "api/CLAUDE.md"}, by=team.reviewer)
        assert "Title of one" not in self.merge(team, "one")
        assert team["one"].found_in == "api/CLAUDE.md"

    def test_undoing_a_retirement(self, team):
        before = team.remote.read(BACKLOG_PATH)
        decisions.retire(team["old"], by=team.reviewer)
        self.deliver(team)
        decisions.undo(team["old"], by=team.reviewer)
        assert "Solution of old." in self.merge(team)
        assert (team["old"].status, team.remote.read(BACKLOG_PATH)) == ("applied", before)

    def test_undoing_a_replacement(self, team):
        successor = replace_sign(team["old"], {"solution": "New."}, by=team.reviewer)
        self.deliver(team, successor.ref)
        decisions.undo(team[successor.ref], by=team.reviewer)
        notes = self.merge(team)
        assert ("Solution of old." in notes, "New." in notes) == (True, False)
        assert (team["old"].status, team[successor.ref].status) == ("applied", "pending")

    def test_undoing_a_rejection_takes_its_reason_out(self, team):
        decisions.reject(team["one"], by=team.reviewer, reason="Wrong")
        self.deliver(team)
        decisions.undo(team["one"], by=team.reviewer)
        self.merge(team, "one")
        assert "rejection-reason" not in team.remote.read(BACKLOG_PATH)

    def test_their_rewording_survives_a_change_of_confidence(self, team):
        team.apply("one")
        team.rewrite("CLAUDE.md", "Solution of one.", "Better words.", BRANCH)
        decisions.edit(team["one"], {"confidence": "high"}, by=team.reviewer)
        assert "Better words." in self.merge(team)
        assert "confidence: high" in team.remote.read(BACKLOG_PATH)
