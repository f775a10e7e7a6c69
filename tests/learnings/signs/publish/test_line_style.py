"""Signs that are written as one bullet."""

import pytest

from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from learnings.signs.queries import state_of
from learnings.signs.review import decisions
from tests.learnings.signs.backlogs import NOTES, entry

BULLET = "- **Title of {0}**: Solution of {0}. <!-- signbook:sign id={0} -->\n"


def set_style(team, cli, style):
    cli("repo", "set", team.repository.name, "--sign-style", style)
    team.repository.refresh_from_db()


def test_a_change_of_style_strands_no_sign(team_with, cli):
    team = team_with(*map(entry, ("one", "two", "three", "four")))
    team.apply("one")
    set_style(team, cli, "line")
    team.apply("two", "three")
    assert f"id=one -->\n\n{BULLET.format('two')}{BULLET.format('three')}\n## C" in team.remote.read(
        "CLAUDE.md"
    )
    set_style(team, cli, "block")
    team.apply("four")
    assert {state_of(sign)[0] for sign in team.repository.signs.all()} == {"applied"}
    for sign in team.repository.signs.all():
        decisions.retire(sign, by=team.reviewer)
    team.apply()
    assert team.remote.read("CLAUDE.md") == NOTES


def test_a_bullet_is_followed_when_it_is_moved_and_reworded(team_with):
    team = team_with(entry("one"), sign_style="line")
    team.apply("one")
    team.push({"CLAUDE.md": "# App\n\n1. Rules\n   * Just do it. <!-- signbook:sign id=one -->\n"})
    assert team["one"].found_at_line == 4
    assert team["one"].solution == "Just do it."
    assert team["one"].problem == "Problem of one."


@pytest.mark.parametrize("is_undone", [True, False])
def test_a_bullet_on_a_shared_branch_is_withdrawn_or_merged(team_with, is_undone):
    team = team_with(entry("one"), sign_style="line", write_mode="branch")
    team.apply("one")
    team.remote.push({"README.md": "Hello"}, BRANCH)
    if is_undone:
        decisions.undo(team["one"], by=team.reviewer)
    team.apply()
    team.remote.merge(BRANCH)
    team.sync()
    assert team["one"].status == ("pending" if is_undone else "applied")
    assert (team.remote.read("CLAUDE.md") == NOTES) is is_undone


def test_bullets_are_offered_where_a_file_uses_them_and_chosen_by_the_api(team_with, client_as, api_as):
    team = team_with(files={"CLAUDE.md": "- Test.\n- Lint.\n- Ship.\n", "web/CLAUDE.md": "Prose.\n"})

    def offered():
        files = team.repository.instruction_files.all()
        return [file.path for file in files if "one bullet each" in admin.get(file.get_absolute_url()).text]

    admin = client_as("admin")
    assert offered() == ["CLAUDE.md"]
    assert api_as("admin").patch("/repos/app", {"sign_style": "line"}).json()["sign_style"] == "line"
    assert offered() == []
