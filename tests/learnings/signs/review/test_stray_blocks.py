from django.utils import timezone

from learnings.signs.review import decisions
from tests.learnings.signs.backlogs import NOTES

OLD = "### Use tabs\n**Problem**: p\n**Solution**: s\n\n"
KEPT = "## Signs\n\n### Keep me\n**Problem**: p\n**Solution**: s\n\n"


def test_a_block_with_no_entry_is_retired_from_its_files_page(team_with, client_as):
    team, client = team_with(files={"CLAUDE.md": f"{KEPT}{OLD}## Commands\n"}), client_as("reviewer")
    page = team.repository.instruction_files.get().get_absolute_url()
    assert client.get(page).text.count(f"{page}retire/") == 2
    shown = client.post(f"{page}retire/", {"line": 7, "title": "Use tabs"}, follow=True)
    assert "Undo this decision" in shown.text
    team.apply()
    assert team.remote.read("CLAUDE.md") == f"{KEPT}## Commands\n"
    assert team.remote.files() == ["CLAUDE.md", "README.md"]
    assert (team.statuses(), team.repository.signs.outstanding().count()) == ({"use-tabs": "retired"}, 0)


def test_a_block_that_moved_or_has_a_twin_is_not_retired(team_with, api_as):
    team, api = team_with(files={"CLAUDE.md": KEPT + OLD + OLD}), api_as("reviewer")

    def answer(line):
        block = {"path": "CLAUDE.md", "line": line, "title": "Use tabs"}
        return api.post("/repos/app/instruction-files/retire", block).text

    assert "at line 3 any more" in answer(3)
    assert "by hand" in answer(11)
    assert team.statuses() == {}


def test_a_retired_block_that_comes_back_can_be_retired_again(team, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(
        timezone, "now", lambda: now
    )  # So the second retirement changes no byte of the backlog.
    team.apply("one")
    with_block = team.remote.read("CLAUDE.md")
    for _ in range(2):
        team.push({"CLAUDE.md": with_block})
        assert team.apply().delivery is None
        decisions.retire(team["one"], by=team.reviewer)
        team.apply()
        assert (team.remote.read("CLAUDE.md"), team.repository.signs.outstanding().count()) == (NOTES, 0)
