import pytest

from learnings.signs.backlog.entries import BACKLOG_PATH
from tests.learnings.signs.backlogs import backlog, entry

IN_APP = "--repo", "app"


def damaged(**changes):
    return {BACKLOG_PATH: f"learnings:\n{entry('one', **changes)}learnings:\n{entry('two')}"}


def test_a_repair_succeeds_though_a_sign_is_held_back(team_with, cli):
    team = team_with(files=damaged(target="gone/CLAUDE.md"))
    team.approve("one")
    assert "Warning: one was held back" in cli("signs", "repair", *IN_APP).stderr
    assert team.remote.read(BACKLOG_PATH).count("learnings:") == 1
    assert "signbook signs edit --repo app ID" in cli("signs", "apply", *IN_APP, exits=1).refusal


def test_a_repair_mends_damage_that_no_sync_has_seen(team, cli):
    team.remote.push(damaged())
    assert "-learnings:" in cli("signs", "repair", *IN_APP, "--dry-run").stdout
    assert team.remote.read(BACKLOG_PATH).count("learnings:") == 2
    cli("signs", "repair", *IN_APP)
    assert team.remote.read(BACKLOG_PATH).count("learnings:") == 1


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_a_sound_backlog_is_told_from_one_that_a_repair_cannot_mend(team, cli, options):
    assert cli("signs", "repair", *IN_APP, *options).stdout == "Nothing to repair.\n"
    team.remote.push(backlog(entry("one", status="duplicate")))
    refusal = cli("signs", "repair", *IN_APP, *options, exits=1).refusal
    assert "by hand" in refusal
    assert "`duplicate` is not one of" in refusal


def test_editing_an_approved_sign_says_that_it_needs_review_again(team, cli):
    team.approve("one")
    said = cli("signs", "edit", *IN_APP, "one", "two", "--solution", "Do less.").stdout
    assert said == "Edited one. It waits for review again.\nEdited two.\n"


def test_show_gives_what_the_queue_shows(team_with, cli):
    twin = entry("twin", title="Title of one!", problem="Problem of one.", solution="Solution of one.\u200b")
    team = team_with(entry("one"), twin, entry("astray", target="gone/CLAUDE.md"))
    shown = cli("signs", "show", *IN_APP, "twin").stdout
    parts = (
        "pending, medium confidence",
        "Solution of one.⟦U+200B⟧",
        "duplicates: one (",
        "+### Title of one!",
    )
    assert [part for part in parts if part not in shown] == []
    assert "The folder gone does not exist" in cli("signs", "show", *IN_APP, "astray").stderr
    team.apply("one")
    assert "-### Title of one" in cli("signs", "show", *IN_APP, "one").stdout.partition("retiring it")[2]


def test_a_list_names_the_repository_unless_one_was_asked_for(team, cli):
    rows = [cli("signs", "list", *options).stdout.splitlines()[1].split()[:2] for options in ((), IN_APP)]
    assert rows == [["app", "one"], ["one", "pending"]]


def test_the_only_repository_need_not_be_named(team, cli):
    assert cli.json("signs", "show", "one")["title"] == "Title of one"


def test_one_of_several_repositories_must_be_named(team, cli, connect, make_remote):
    connect(make_remote("web"))
    assert "Missing option '--repo'. Choose one of: app, web" in cli("signs", "show", "one", exits=2).stderr


def test_a_mistyped_repository_gets_the_nearest_name(team, cli):
    refusal = cli("signs", "show", "one", "--repo", "apps", exits=1).refusal
    assert refusal == "There is no repository called apps. Did you mean app?"
