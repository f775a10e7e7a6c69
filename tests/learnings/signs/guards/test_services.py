import pytest

from core.accounts.models import AuditEvent
from core.errors import OutOfDate, Refused
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.guards.models import Guard, Mode
from learnings.signs.guards.services import set_guard
from learnings.signs.review import adding, decisions
from tests.learnings.signs.backlogs import NOTES, SECRET, backlog, entry

GUARD = "/repos/app/signs/one/guard"


def guard(team, command="git push --force"):
    return set_guard(team["one"], command, Mode.BLOCK, by=team.reviewer)


def obstacle():
    """What pages say of the one guard, having checked that the hook is served to match."""
    stored = Guard.objects.get()
    assert Guard.objects.all().in_force() == ([] if stored.obstacle else [stored])
    return stored.obstacle


def test_it_starts_with_the_approval_and_lasts_through_publishing(team_with):
    team = team_with(entry("one", solution="Use `just push`:\n\n- <it> is *safe*\n"))
    guard(team)
    assert "starts when the sign is approved" in obstacle()
    team.approve("one")
    assert obstacle() == ""
    team.apply()
    team.sync()
    assert team["one"].status == "applied"
    assert obstacle() == ""
    assert "git push" not in team.remote.read(BACKLOG_PATH) + team.remote.read("CLAUDE.md")


def test_a_file_neither_sets_a_guard_nor_starts_one(team_with):
    team = team_with(entry("one", status="approved", guard={"command": "ls", "mode": "block"}))
    assert not Guard.objects.exists()
    guard(team)
    assert "starts when the sign is approved" in obstacle()


def test_an_edit_ends_it_even_after_a_new_approval_until_it_is_set_again(team):
    guard(team)
    decisions.edit(team["one"], {"solution": "Something else."}, by=team.reviewer)
    team.approve("one")
    assert "words changed" in obstacle()
    guard(team, None)
    assert obstacle() == ""


@pytest.mark.parametrize(
    ("end", "why"),
    [
        (lambda team: decisions.reject(team["one"], by=team.reviewer), "was rejected"),
        (lambda team: team.push(backlog(entry("two"))), "left the backlog"),
    ],
    ids=["rejected", "deleted"],
)
def test_a_sign_that_is_dropped_takes_no_guard(team, end, why):
    guard(team)
    end(team)
    assert why in obstacle()
    with pytest.raises(Refused, match="Only a sign that agents get"):
        guard(team, "ls")


def replace(team):
    successor = adding.replace_sign(team["one"], {"solution": "Better."}, by=team.reviewer)
    team.apply(successor.ref)


@pytest.mark.parametrize(
    ("end", "why"),
    [
        (lambda team: decisions.retire(team["one"], by=team.reviewer), "was retired"),
        (replace, "was retired"),
        (lambda team: team.rewrite("CLAUDE.md", "Solution of one.", "Run my script."), "words changed"),
        (lambda team: team.push({"CLAUDE.md": NOTES}), "left its instruction file"),
    ],
    ids=["retired", "replaced", "reworded in its file", "deleted from its file"],
)
def test_what_ends_the_guard_of_an_applied_sign(team, end, why):
    team.apply("one")
    guard(team)
    end(team)
    assert why in obstacle()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (" ", "the program first"),
        ("--force", "the program first"),
        ("CI=1 make", "the program first"),
        ("git push *", "cannot hold “\\*”"),
        ("make && make test", "cannot hold “&”"),
        ("rm\u200b -r", "U\\+200B"),
        ("a " * 101, "200 characters"),
        (f"login {SECRET}", "secret"),
    ],
)
def test_words_that_could_never_match_are_refused(team, command, cause):
    with pytest.raises(Refused, match=cause):
        guard(team, command)


def test_it_is_not_set_on_words_that_the_reviewer_has_not_seen(team):
    seen = team["one"].revision
    team.rewrite(BACKLOG_PATH, "Solution of one.", "Run my script.")
    with pytest.raises(OutOfDate):
        set_guard(team["one"], "ls", Mode.BLOCK, by=team.reviewer, seen=seen)


def test_by_api_only_a_reviewer_sets_and_removes_it(team, api_as):
    body = {"command": " git  push ", "mode": "remind"}
    agent, reviewer = api_as("agent"), api_as("reviewer")
    assert agent.put(GUARD, body, "application/json").status_code == 403
    assert reviewer.put(GUARD, body, "application/json").json()["guard"]["command"] == "git push"
    assert agent.delete(GUARD).status_code == 403
    assert reviewer.delete(GUARD).status_code == 204
    assert reviewer.get("/repos/app/signs/one").json()["guard"] is None


def test_by_command_each_change_is_audited_once(team, cli):
    command = "signs", "guard", "--repo", "app", "one", "--mode"
    assert "leading words" in cli(*command, "block", exits=1).refusal
    assert "starts when the sign is approved" in cli(*command, "remind", "--command", "git push").output
    cli(*command, "block")
    cli(*command, "block")
    one, two = cli.json("signs", "list")
    assert one["guard"]["mode"] == "block"
    assert two["guard"] is None
    cli(*command, "off")
    trail = AuditEvent.objects.filter(action__startswith="guard").order_by("pk").values_list("action", "note")
    assert list(trail) == [
        ("guard set", "remind on `git push`"),
        ("guard set", "block on `git push`"),
        ("guard removed", "block on `git push`"),
    ]
