from pathlib import Path

import pytest
import yaml
from django.utils import timezone

from core.accounts.actors import Actor
from core.accounts.models import Role
from core.errors import Refused
from core.jobs.models import Job
from core.repos.git.mirror import Mirror
from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from core.repos.publish.services import publish_now
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.models import Backlog
from learnings.signs.publish.preview import preview_decision
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign, copy_sign, replace_sign
from tests.learnings.signs.backlogs import NOTES, SECRET, backlog, entry
from tests.support.git import git
from tests.support.jobs import run_jobs

WORDING = {"title": "Use UTC", "problem": "Tests fail at midnight.", "solution": "Freeze the clock."}


def titles(team, branch="main"):
    return [
        line[4:] for line in team.remote.read("CLAUDE.md", branch).splitlines() if line.startswith("### ")
    ]


def around_first_push(monkeypatch, before=lambda: None, after=lambda: None):
    push = Mirror.push

    def once(*args, **kwargs):
        monkeypatch.setattr(Mirror, "push", push)
        before()
        push(*args, **kwargs)
        after()

    monkeypatch.setattr(Mirror, "push", once)


def test_decisions_become_one_commit_a_minute_after_the_last(team):
    before = team.remote.read(BACKLOG_PATH)
    team.approve("one")
    decisions.reject(team["two"], by=team.reviewer, reason="Too: specific")
    assert 50 < (Job.objects.get(kind="write").run_at - timezone.now()).total_seconds() <= 60
    run_jobs()
    assert team.remote.log() == ["Apply 1 sign, reject 1 sign", "Change files"]
    assert "Apply one in CLAUDE.md (reviewed by reviewer-a)" in "\n".join(team.remote.log(format="%b"))
    assert team.statuses() == {"one": "applied", "two": "rejected"}
    written = team.remote.read(BACKLOG_PATH)
    assert yaml.safe_load(written)["learnings"][1]["rejection-reason"] == "Too: specific"
    rest = "".join(line for line in written.splitlines(True) if "rejection-reason" not in line)
    assert rest == before.replace("pending", "applied", 1).replace("pending", "rejected", 1)


def test_the_diff_in_review_is_the_diff_of_the_commit(team_with):
    team = team_with(
        entry("one"),
        entry("x", id=None, solution="Run:\n\n```\n# all\nmake\n```", target="/home/dev/app/CLAUDE.md"),
    )
    shown = {diff.path: diff for diff in preview_decision(team["title-of-x"]).diffs}
    decisions.approve(team["title-of-x"], by=team.reviewer, target="CLAUDE.md")
    real = publish_now(team.repository, by=team.reviewer, dry_run=True).diffs

    def changed(diff):
        return [line for line in diff.lines if line.kind in ("added", "removed")]

    assert {diff.path: changed(diff) for diff in real} == {
        path: changed(diff) for path, diff in shown.items()
    }
    assert team.remote.log() == ["Change files"]


@pytest.mark.parametrize(("mode", "branch"), [("push", "main"), ("branch", BRANCH)])
def test_a_colleagues_push_during_the_write_survives(team_with, monkeypatch, mode, branch):
    team = team_with(entry("one"), entry("two"), write_mode=mode)
    team.apply("two")
    notes = team.remote.read("CLAUDE.md", branch)
    around_first_push(
        monkeypatch, before=lambda: team.remote.push({"CLAUDE.md": notes + "make lint\n"}, branch)
    )
    team.apply("one")
    assert titles(team, branch) == ["Title of two", "Title of one"]
    assert team.remote.read("CLAUDE.md", branch).endswith("make lint\n")


def test_a_refused_push_says_why_and_loses_nothing(team):
    hook = team.remote.hook("pre-receive", "echo 'Changes need a review' >&2; exit 1")
    with pytest.raises(Refused, match=r"Changes need a review.*write mode"):
        team.apply("one")
    assert (team["one"].status, "Changes need a review" in team.repository.deliveries.get().error) == (
        "approved",
        True,
    )
    hook.unlink()
    team.apply()
    assert titles(team) == ["Title of one"]


@pytest.mark.parametrize(("mode", "branch"), [("push", "main"), ("branch", BRANCH)])
def test_a_crash_between_push_and_bookkeeping_doubles_nothing(team_with, monkeypatch, mode, branch):
    team = team_with(entry("one"), write_mode=mode)
    added = add_sign(team.repository, by=team.reviewer, **WORDING)
    team.approve("one", added.ref)
    around_first_push(monkeypatch, after=lambda: 1 / 0)
    run_jobs()
    pushed = team.remote.head(branch)
    assert not team.repository.deliveries.exclude(commit="").exists()
    run_jobs()
    assert (team.remote.head(branch), titles(team, branch)) == (pushed, ["Title of one", "Use UTC"])
    if mode == "branch":
        team.remote.merge(BRANCH)
        team.sync()
    assert team.statuses() == {"one": "applied", "use-utc": "applied"}


def test_applying_again_says_that_the_branch_still_waits(team_with, cli):
    team = team_with(entry("one"), write_mode="branch")
    team.approve("one")
    cli("signs", "apply", "--repo", "app")
    said = cli("signs", "apply", "--repo", "app").stdout
    assert said == "Nothing new to write. Merge `signbook/signs` in app to apply 1 change.\n"


def test_mode_off_writes_nothing_but_shows_the_diff(team_with, cli):
    team = team_with(entry("one"), write_mode="off")
    team.approve("one")
    assert "Writing is off" in cli("signs", "apply", "--repo", "app", exits=1).refusal
    assert "+### Title of one" in cli("signs", "apply", "--repo", "app", "--dry-run").stdout
    assert (Job.objects.filter(state="queued").count(), team.remote.log()) == (0, ["Change files"])


def test_a_dry_run_shows_no_secret_from_the_lines_around_a_change(team_with, api_as):
    team = team_with(files={"CLAUDE.md": f"Deploy with {SECRET}\n", **backlog(entry("one"))})
    team.approve("one")
    assert " Deploy with [REDACTED]\n" in api_as("reviewer").post("/repos/app/dry-run").json()["diff"]


class TestOwnBranch:
    @pytest.fixture
    def team(self, team_with):
        team = team_with(entry("one"), entry("two"), write_mode="branch")
        team.apply("one")
        return team

    def test_it_is_rebuilt_as_one_commit_on_the_newest_head(self, team):
        team.remote.push({"other.txt": "x"})
        team.apply("two")
        assert team.remote.log(BRANCH) == ["Apply 2 signs", "Change files", "Change files"]
        assert (titles(team), team.statuses()) == ([], {"one": "approved", "two": "approved"})

    @pytest.mark.parametrize("squash", [False, True])
    def test_signs_are_applied_once_it_is_merged(self, team, squash):
        team.remote.merge(BRANCH, squash=squash)
        team.apply("two")
        assert team.statuses() == {"one": "applied", "two": "approved"}
        assert team.remote.log(BRANCH)[0] == "Apply 1 sign"

    def test_undoing_the_last_decision_removes_it(self, team):
        decisions.undo(team["one"], by=team.reviewer)
        team.apply()
        assert team.remote.branches() == ["main"]

    def test_a_persons_rewording_survives_and_becomes_the_signs_text(self, team):
        team.rewrite("CLAUDE.md", "Solution of one.", "Better words.", BRANCH)
        team.apply("two")
        assert team.remote.log(BRANCH, "%an")[:3] == ["Signbook", "Colleague", "Signbook"]
        team.remote.merge(BRANCH)
        team.sync()
        assert (team["one"].solution, team.statuses()) == (
            "Better words.",
            {"one": "applied", "two": "applied"},
        )

    def test_a_persons_amend_survives(self, team):
        with team.remote.checkout(BRANCH) as work:
            (work / "README.md").write_text("Amended\n")
            git(work, "commit", "--all", "--amend", "--no-edit")
        team.apply("two")
        assert team.remote.read("README.md", BRANCH) == "Amended\n"

    def test_an_undo_after_a_persons_commit_is_appended(self, team):
        team.remote.push({"other.txt": "x"}, BRANCH)
        decisions.undo(team["one"], by=team.reviewer)
        team.apply()
        assert "other.txt" in team.remote.files(BRANCH)
        assert all(
            team.remote.read(path, BRANCH) == team.remote.read(path) for path in ("CLAUDE.md", BACKLOG_PATH)
        )

    @pytest.mark.parametrize("merged_first", [False, True])
    def test_a_block_removed_there_returns_its_sign_to_review(self, team, merged_first):
        team.remote.push({"CLAUDE.md": NOTES}, BRANCH)
        if merged_first:
            team.remote.merge(BRANCH)
        team.apply()
        assert (team["one"].status, titles(team, BRANCH)) == ("pending", [])

    @pytest.mark.parametrize("squash", [False, True])
    def test_it_starts_afresh_without_force_once_a_persons_work_has_landed(self, team, squash):
        team.remote.push({"other.txt": "x"}, BRANCH)
        theirs = team.remote.head(BRANCH)
        team.remote.merge(BRANCH, squash=squash)
        team.push({BACKLOG_PATH: team.remote.read(BACKLOG_PATH) + entry("three"), "other.txt": "y"})
        team.apply("three")
        assert theirs in team.remote.log(BRANCH, "%H")
        team.remote.merge(BRANCH)
        team.sync()
        assert (team["three"].status, team["three"].file_status, team.remote.read("other.txt")) == (
            "applied",
            "applied",
            "y",
        )


def test_line_ends_bom_and_file_mode_stay(team_with):
    files = {"CLAUDE.md": NOTES, **backlog(entry("one"))}
    team = team_with(
        files={path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in files.items()}
    )
    with team.remote.checkout() as work:
        (work / "CLAUDE.md").chmod(0o755)
        git(work, "commit", "--all", "--message", "Mode")
    team.apply("one")
    for path in files:
        data = team.remote.read_bytes(path)
        assert (data[:3], data.count(b"\n")) == (b"\xef\xbb\xbf", data.count(b"\r\n"))
    assert git(team.remote.path, "ls-tree", "main", "CLAUDE.md").startswith(b"100755")
    git(team.remote.path, "fsck", "--strict")


def test_a_target_that_is_not_allowed_holds_back_only_its_sign(team_with):
    targets = {
        "ci": ".github/workflows/ci.yml",
        "up": "../CLAUDE.md",
        "new": "nowhere/CLAUDE.md",
        "link": "docs/CLAUDE.md",
    }
    entries = [entry(name, target=target) for name, target in targets.items()]
    team = team_with(files={"docs/CLAUDE.md": Path("../README.md"), **backlog(entry("good"), *entries)})
    names = team.remote.files()
    outcome = team.apply("good", *targets)
    assert [reason.split()[0] for reason in outcome.held_back] == list(targets)
    assert (set(team.remote.files()) - set(names), titles(team)) == ({"CLAUDE.md"}, ["Title of good"])


def test_a_proposed_target_is_written_only_once_confirmed(team_with, cli):
    team = team_with(files={"api/app.py": "", **backlog(entry("one", target="/home/dev/shop/api/CLAUDE.md"))})
    assert "held back" in cli("signs", "approve", "--repo", "app", "one").stderr
    assert "--target api/CLAUDE.md" in cli("signs", "apply", "--repo", "app", exits=1).refusal
    cli("signs", "approve", "--repo", "app", "one", "--target", "api/CLAUDE.md")
    cli("signs", "apply", "--repo", "app")
    assert "### Title of one" in team.remote.read("api/CLAUDE.md")
    assert "/home/dev" not in team.remote.read(BACKLOG_PATH)


def test_a_backlog_behind_a_link_is_reported_and_the_link_stays(team_with):
    team = team_with(files={".claude": Path(".agents"), ".agents/settings.json": "{}"})
    assert "symbolic link" in team.repository.files.get(path=BACKLOG_PATH).problems[0]["message"]
    add_sign(team.repository, by=team.reviewer, **WORDING)
    outcome = team.apply()
    assert (outcome.delivery, ".claude is a symbolic link" in outcome.held_back[0]) == (None, True)


def test_a_title_is_never_in_the_file_twice(team_with):
    notes = "## Signs\n\n### TITLE OF ONE\n**Problem**: p\n**Solution**: s\n"
    team = team_with(
        files={
            "CLAUDE.md": notes,
            **backlog(entry("one"), entry("two"), entry("again", title="Title of two")),
        }
    )
    outcome = team.apply("one", "two", "again")
    assert titles(team) == ["TITLE OF ONE", "Title of two"]
    assert team.statuses() == {"one": "applied", "two": "applied", "again": "approved"}
    assert "another sign with this title" in outcome.held_back[0]


def test_a_new_sign_creates_the_backlog_and_its_folder(team_with, cli):
    team = team_with(files={})
    options = [word for name, text in WORDING.items() for word in (f"--{name}", text)]
    assert [cli("signs", "add", "--repo", "app", *options).stdout for _ in range(2)] == [
        "use-utc\n",
        "use-utc-2\n",
    ]
    run_jobs()
    written = yaml.safe_load(team.remote.read(BACKLOG_PATH))
    assert written["learnings"][0] == {
        "id": "use-utc",
        "status": "pending",
        **WORDING,
        "target": "CLAUDE.md",
        "confidence": "medium",
    }
    assert (team.repository.signs.count(), team.repository.signs.outstanding().count()) == (2, 0)


def test_an_agents_proposal_starts_no_write(team):
    add_sign(team.repository, by=Actor("token ci", Role.AGENT), **WORDING)
    assert not Job.objects.filter(kind="write").exists()


def test_retiring_removes_just_the_block(team):
    team.apply("two")
    with_two = team.remote.read("CLAUDE.md")
    team.apply("one")
    decisions.retire(team["one"], by=team.reviewer)
    team.apply()
    written = yaml.safe_load(team.remote.read(BACKLOG_PATH))["learnings"][0]
    assert (team.remote.read("CLAUDE.md"), written["status"], "retired-at" in written) == (
        with_two,
        "applied",
        True,
    )
    assert (team["one"].status, team.repository.signs.outstanding().count()) == ("retired", 0)


def test_a_sign_written_before_signbook_can_be_retired(team_with):
    notes = "## Signs\n\n### Title of old\n**Problem**: p\n**Solution**: s\n\n## Commands\n"
    team = team_with(
        files={
            "CLAUDE.md": notes,
            **backlog(entry("old", status="applied", target="/home/dev/app/CLAUDE.md")),
        }
    )
    decisions.retire(team["old"], by=team.reviewer)
    team.apply()
    assert team.remote.read("CLAUDE.md") == "## Signs\n\n## Commands\n"


def test_a_replacement_swaps_the_blocks_in_one_commit(team):
    team.apply("one")
    successor = replace_sign(team["one"], {"solution": "A better way."}, by=team.reviewer)
    team.apply()
    assert "Solution of one." in team.remote.read("CLAUDE.md")
    team.apply(successor.ref)
    assert (titles(team), "A better way." in team.remote.read("CLAUDE.md")) == (["Title of one"], True)
    assert team.statuses() == {"one": "retired", "two": "pending", successor.ref: "applied"}
    assert not team.repository.signs.outstanding().exists()


def test_a_sign_deleted_by_hand_is_shown_as_such_and_not_put_back(team, client_as):
    team.apply("one")
    team.push({"CLAUDE.md": NOTES})
    team.apply("two")
    assert titles(team) == ["Title of two"]
    page = client_as("viewer").get(team.repository.instruction_files.get().get_absolute_url()).text
    assert "Title of one" in page.partition("Applied, but not in the file")[2]


def test_a_copy_arrives_as_pending_once(team, team_with):
    other = team_with(files={"AGENTS.md": "# Other\n"}, name="other")
    copy = copy_sign(team["one"], other.repository, by=team.reviewer)
    assert (copy.status, copy.path, copy.origin) == ("pending", "AGENTS.md", "import-app")
    with pytest.raises(Refused, match="already"):
        copy_sign(team["one"], other.repository, by=team.reviewer)


DAMAGED = {BACKLOG_PATH: f"learnings:\n{entry('one')}learnings:\n{entry('two')}"}


def test_a_damaged_backlog_is_edited_in_place_and_repaired_only_on_request(team_with, client_as):
    team, client = team_with(files=DAMAGED), client_as("reviewer")
    team.apply("one")
    assert team.remote.read(BACKLOG_PATH) == DAMAGED[BACKLOG_PATH].replace("pending", "applied", 1)
    page = client.get("/repositories/app/backlog/")
    assert "Repair this file" in page.text
    client.post("/repositories/app/backlog/repair/", {"digest": page.context["backlog"].digest})
    run_jobs()
    assert [sign["id"] for sign in yaml.safe_load(team.remote.read(BACKLOG_PATH))["learnings"]] == [
        "one",
        "two",
    ]
    assert (team.remote.log()[0], Backlog.of(team.repository).repair_diff) == ("Repair the backlog", [])
