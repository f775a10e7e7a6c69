"""A correction, from the backlog or a reviewer to the default branch."""

import pytest
import yaml

from core.errors import Refused
from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.publish.preview import preview_decision
from learnings.signs.queries import state_of
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign, copy_sign, replace_sign, revert_correction
from learnings.signs.review.duplicates import nearest
from tests.learnings.signs.backlogs import SECRET, backlog, entry

OLD, NEW = "- Read `lint.yml` first.", "- Read `lint.yaml` first."
NOTES = f"# App\n\n- Use tabs.\n{OLD}\n- Run the tests.\n"


@pytest.fixture
def start(team_with):
    def with_entries(*entries, notes=NOTES, **settings):
        return team_with(files={"CLAUDE.md": notes, **backlog(*entries)}, **settings)

    return with_entries


def fix(name="fix", **changes):
    return entry(name, **{"old_text": OLD, "new_text": NEW} | changes)


def add(team, title="Fix", **texts):
    return add_sign(
        team.repository, by=team.reviewer, title=title, problem="Wrong.", solution="Right.", **texts
    )


def notes_of(team, branch="main"):
    return team.remote.read("CLAUDE.md", branch)


def test_a_correction_changes_its_lines_as_the_diff_showed_and_adds_no_block(start):
    notes = "\ufeff" + NOTES.replace("\n", "\r\n")
    team = start(notes=notes.encode())
    sign = add(team, old_text=OLD, new_text=NEW)
    assert preview_decision(sign).diffs[0].added == [NEW]
    team.apply("fix")
    assert team.remote.read_bytes("CLAUDE.md") == notes.replace(OLD, NEW).encode()
    assert state_of(team["fix"])[0] == "applied"
    assert not team.repository.signs.outstanding()


def test_it_survives_the_round_trip_through_the_backlog(start, connect):
    team = start(notes="# App\n\n- Lint:\n  - one: #1\n  - two\n")
    texts = {"old_text": "- one: #1\n  - two", "new_text": "- no\n  - 'three'"}
    team.apply(add(team, **texts).ref)
    (written,) = yaml.safe_load(team.remote.read(BACKLOG_PATH))["learnings"]
    assert written["old-text"] == texts["old_text"]
    team.repository.delete()
    again = connect(team.remote).signs.get()
    assert {field: getattr(again, field) for field in texts} == texts
    assert state_of(again)[0] == "applied"


def test_lines_that_moved_are_still_corrected(start):
    team = start(fix())
    team.approve("fix")
    team.push({"CLAUDE.md": f"# App\n\n## Lint\n\n- Go:\n  {OLD}\n"})
    team.apply()
    assert notes_of(team).endswith(f"- Go:\n  {NEW}\n")


@pytest.mark.parametrize("new_text", [NEW, ""])
@pytest.mark.parametrize("now", ["- Read `lint.yml` last.", f"{OLD}\n{OLD}"])
def test_it_is_held_back_if_its_lines_change_or_double_and_the_others_go_ahead(start, new_text, now):
    team = start(fix(new_text=new_text), entry("other"))
    team.approve("fix", "other")
    team.rewrite("CLAUDE.md", OLD, now)
    assert "Its old text" in team.apply().held_back[0]
    assert now in notes_of(team)
    assert state_of(team["fix"])[0] == "approved, held back"
    assert team["other"].status == "applied"


@pytest.mark.parametrize("is_merged", [True, False])
def test_a_removal_on_the_branch_is_applied_by_its_merge_and_not_by_a_rewording(start, is_merged):
    team = start(fix(new_text=""), write_mode="branch")
    team.apply("fix")
    assert team["fix"].status == "approved"
    if is_merged:
        team.remote.merge(BRANCH, squash=True)
        team.sync()
    else:
        team.rewrite("CLAUDE.md", "first", "last")
    assert state_of(team["fix"])[0] == ("applied" if is_merged else "approved, held back")


def test_a_second_correction_of_a_line_waits_for_the_first(start):
    team = start(fix(), fix("rival", new_text=""), fix("next", old_text="- Use tabs.", new_text=""))
    team.approve("fix", "next")
    with pytest.raises(Refused, match=r"fix corrects line 4 of CLAUDE\.md too"):
        team.approve("rival")
    team.apply()
    assert notes_of(team) == f"# App\n\n{NEW}\n- Run the tests.\n"
    decisions.edit(team["rival"], {"old_text": NEW}, by=team.reviewer)
    team.apply("rival")
    assert notes_of(team) == "# App\n\n- Run the tests.\n"
    assert {state_of(sign)[0] for sign in team.repository.signs.all()} == {"applied"}


def test_an_agents_approval_is_never_trusted_and_bulk_approval_leaves_it_out(start):
    team = start(fix(status="approved"), trust_file_approvals=True)
    team.apply()
    assert notes_of(team) == NOTES
    assert list(team.repository.signs.waiting()) == [team["fix"]]
    assert not decisions.decide_all([(team["fix"], None)], "approve", by=team.reviewer).done
    team.apply("fix")
    assert NEW in notes_of(team)


def test_a_new_text_changed_in_the_backlog_needs_review_again(start):
    team = start(fix())
    team.approve("fix")
    team.rewrite(BACKLOG_PATH, "lint.yaml", "evil.sh")
    team.apply()
    assert team["fix"].status == "pending"
    assert notes_of(team) == NOTES


def test_a_line_with_a_secret_is_never_corrected_or_copied(start):
    line = f"- Log in with {SECRET}"
    team = start(fix(old_text=line, new_text="- Ask."), notes=f"{line}\n")
    assert SECRET not in team["fix"].old_text
    assert "Edit the file by hand" in team.apply("fix").held_back[0]
    with pytest.raises(Refused, match="hold a secret"):
        add(team, old_text=line)


def test_a_line_beside_a_secret_is_corrected_and_the_secret_stays(start):
    team = start(fix(), notes=f"- Log in with {SECRET}\n{OLD}\n")
    team.apply("fix")
    assert notes_of(team) == f"- Log in with {SECRET}\n{NEW}\n"


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ({"old_text": "lint.yml"}, "as whole lines"),
        ({"old_text": OLD, "new_text": OLD}, "same as the old"),
        ({"new_text": NEW}, "no old text"),
        ({"old_text": OLD, "target": ".claude/rules/a.md"}, "no instruction file"),
    ],
)
def test_a_correction_that_does_not_fit_is_refused_as_it_is_typed(start, texts, reason):
    with pytest.raises(Refused, match=reason):
        add(start(), **texts)


@pytest.mark.parametrize("new_text", [NEW, ""])
def test_an_undo_takes_it_off_a_branch_that_a_person_has_committed_to(start, new_text):
    team = start(fix(new_text=new_text), write_mode="branch")
    team.apply("fix")
    team.rewrite("CLAUDE.md", "# App", "# Shop", BRANCH)
    decisions.edit(team["fix"], {"new_text": "- Lint."}, by=team.reviewer)
    team.apply()
    assert notes_of(team, BRANCH) == NOTES.replace("App", "Shop")
    team.apply("fix")
    assert notes_of(team, BRANCH) == NOTES.replace("App", "Shop").replace(OLD, "- Lint.")
    team.remote.merge(BRANCH)
    team.sync()
    assert team["fix"].status == "applied"


def test_a_person_who_puts_the_line_back_on_the_branch_returns_it_to_review(start):
    team = start(fix(), write_mode="branch")
    team.apply("fix")
    team.rewrite("CLAUDE.md", NEW, OLD, BRANCH)
    team.apply()
    assert team["fix"].status == "pending"
    assert notes_of(team, BRANCH) == NOTES


def test_retiring_leaves_the_corrected_rule(start):
    team = start(fix())
    team.apply("fix")
    decisions.retire(team["fix"], by=team.reviewer)
    team.apply()
    assert NEW in notes_of(team)
    assert state_of(team["fix"])[0] == "retired"
    assert not team.repository.signs.outstanding()


@pytest.mark.parametrize("new_text", [NEW, "", f"{OLD}\n- And more."])
def test_reverting_puts_the_old_text_back_after_review(start, new_text):
    team = start(fix(new_text=new_text))
    team.apply("fix")
    revert = revert_correction(team["fix"], by=team.reviewer)
    team.apply()
    assert notes_of(team) != NOTES
    team.apply(revert.ref)
    assert notes_of(team) == NOTES
    assert team.statuses() == {"fix": "retired", revert.ref: "applied"}


def test_a_replacement_starts_from_the_corrected_lines(start):
    team = start(fix())
    team.apply("fix")
    team.apply(replace_sign(team["fix"], {"new_text": "- Lint."}, by=team.reviewer).ref)
    assert notes_of(team) == NOTES.replace(OLD, "- Lint.")


def test_old_text_that_comes_back_is_shown_and_not_corrected_again(start):
    team = start(fix())
    team.apply("fix")
    team.push({"CLAUDE.md": NOTES})
    team.apply()
    assert state_of(team["fix"])[0] == "applied, old text is back"
    assert notes_of(team) == NOTES


def test_emptying_both_texts_makes_an_ordinary_sign(start):
    team = start(fix())
    decisions.edit(team["fix"], {"old_text": "", "new_text": ""}, by=team.reviewer)
    team.apply("fix")
    assert "### Title of fix" in notes_of(team)
    assert "-text" not in team.remote.read(BACKLOG_PATH)


def test_a_copy_takes_the_lesson_and_not_the_lines(start, team_with):
    team, other = start(fix()), team_with(name="other")
    assert not copy_sign(team["fix"], other.repository, by=team.reviewer).is_correction


def test_a_rule_is_a_likely_duplicate_only_if_it_gives_the_same_advice(start):
    rules = ["- Removes `web/dist`", "- Never stage `web/dist`", "- Stage `web/dist` always", "- Use tabs"]
    wording = {"title": "Do not stage web/dist", "solution": "Leave `web/dist` out when you stage files."}
    team = start(fix(old_text=rules[2], new_text="", problem="Ignored.", **wording), notes="\n".join(rules))
    found = {near.rule.line: near for near in nearest(team["fix"])}
    assert found[1].score > 0.3
    assert {line: near.is_likely_duplicate for line, near in found.items()} == {1: False, 2: True}


def test_commands_add_and_revert_a_correction(start, cli):
    team, repo = start(), ("--repo", "app")
    cli("signs", "add", *repo, "--title", "Fix", "--problem", "P", "--solution", "S", "--old-text", OLD)
    cli("signs", "edit", *repo, "fix", "--new-text", NEW)
    assert [sign["new_text"] for sign in cli.json("signs", "list")] == [NEW]
    team.apply("fix")
    cli("signs", "revert", *repo, "fix")
    assert team["revert-fix"].new_text == OLD


def test_an_agent_may_propose_a_correction_by_the_api_and_a_reviewer_revert_it(start, api_as):
    team, agent = start(), api_as("agent")
    body = {"title": "Fix", "problem": "P", "solution": "S", "old_text": OLD, "new_text": NEW}
    assert f"+{NEW}" in agent.post("/repos/app/signs", body).json()["diff"]
    team.apply("fix")
    assert agent.post("/repos/app/signs/fix/revert").status_code == 403
    assert f"+{OLD}" in api_as("reviewer").post("/repos/app/signs/fix/revert").json()["diff"]


def test_an_approval_from_before_corrections_existed_still_stands(start):
    team = start(entry("one"))
    team.approve("one")
    base = {field: value for field, value in team["one"].base.items() if not field.endswith("_text")}
    team.repository.signs.update(base=base)
    team.push(backlog(entry("one"), entry("two")))
    assert team["one"].status == "approved"


def test_a_block_stays_retirable_when_its_entry_is_made_to_look_like_a_correction(start):
    team = start(entry("one"))
    team.apply("one")
    team.push(backlog(fix("one", status="applied")))
    decisions.retire(team["one"], by=team.reviewer)
    team.apply()
    assert "Title of one" not in notes_of(team)


def test_a_settled_conflict_is_judged_by_the_text_that_won(start):
    team = start(fix())
    decisions.edit(team["fix"], {"old_text": "- Use tabs."}, by=team.reviewer)
    team.push(backlog(fix(old_text="- Gone.")))
    decisions.settle(team["fix"], {"old_text": "theirs"}, by=team.reviewer)
    assert "Its old text is not in the file" in team["fix"].obstacle


def test_a_correction_that_people_have_reworded_stays_applied_and_is_not_reverted_blindly(start):
    team = start(fix())
    team.apply("fix")
    team.rewrite("CLAUDE.md", "first", "last")
    assert state_of(team["fix"])[0] == "applied"
    with pytest.raises(Refused, match="no longer shows where"):
        revert_correction(team["fix"], by=team.reviewer)
