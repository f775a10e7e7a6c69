from pathlib import Path

import pytest

from core.accounts.actors import COMMAND_LINE
from core.repos.sync.services import sync_now
from learnings.agents.client.readers.files import reduce_file
from learnings.agents.drafts.proposals import take_proposal
from learnings.agents.drafts.services import draft_signs
from learnings.agents.outcomes.services import measure
from learnings.agents.protocol import SignProposal, Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.agents.unseen.queries import CodexView
from tests.learnings.agents.outcomes.test_outcomes import Team
from tests.learnings.agents.rollouts import Rollout


@pytest.fixture
def team_with(make_remote, connect, reviewer):
    def make(files):
        remote = make_remote(files=files)
        team = Team(connect(remote), reviewer)
        team.remote = remote
        return team

    return make


def work_with_codex(team, sessions, failing_every=0):
    known = list(team.repository.sessions.values_list("pk", flat=True))
    team.work(sessions, failing_every)
    team.repository.sessions.exclude(pk__in=known).update(agent="codex")


def test_pages_and_api_name_the_sign_until_the_way_out_is_taken(team_with, client_as, api_as):
    team = team_with({"CLAUDE.md": "# App\n"})
    sign, repository = team.apply(), team.repository

    def listed():
        return api_as("viewer").get(f"/repos/{repository.name}/unseen-by-codex").json()["items"]

    def pages():
        return [client_as("viewer").get(one.get_absolute_url()).text for one in (sign, repository)]

    assert listed() == []
    assert not any("never sees" in page for page in pages())
    work_with_codex(team, 1)
    [row] = listed()
    assert row["id"] == sign.ref
    assert all("never sees" in page and "ln -s CLAUDE.md AGENTS.md" in page for page in pages())
    team.remote.push({"AGENTS.md": Path("CLAUDE.md")})
    sync_now(repository)
    assert listed() == []


@pytest.mark.parametrize(
    ("files", "target", "advice"),
    [
        ({"AGENTS.md": "# App\n"}, "AGENTS.md", None),
        (
            {"AGENTS.md": "@CLAUDE.md\n", "CLAUDE.md": "# App\n"},
            "CLAUDE.md",
            "Add the line @AGENTS.md to CLAUDE.md",
        ),
        (
            {"AGENTS.md": "# App\n", "CLAUDE.md": "@AGENTS.md\n"},
            "CLAUDE.md",
            "move a written block by hand. $",
        ),
        ({".claude/CLAUDE.md": "# App\n"}, ".claude/CLAUDE.md", "ln -s .claude/CLAUDE.md AGENTS.md"),
        ({"api/CLAUDE.md": "# API\n"}, "api/CLAUDE.md", "Put signs in the root's AGENTS.md"),
        ({"api/AGENTS.md": "# API\n"}, "api/AGENTS.md", "Put signs in the root's AGENTS.md"),
        ({"api/CLAUDE.md": "# API\n", "AGENTS.md": Path("api/CLAUDE.md")}, "api/CLAUDE.md", None),
        ({".claude/rules/a.md": "# A\n"}, ".claude/rules/a.md", "Put signs in the root's AGENTS.md"),
        ({"AGENTS.md": "A rule of some length.\n\n" * 1500}, "AGENTS.md", "Shorten the file"),
    ],
    ids=[
        "read",
        "not imported",
        "imported",
        "hidden folder",
        "deeper",
        "deeper AGENTS.md",
        "linked",
        "rules",
        "too long",
    ],
)
def test_the_way_out_fits_the_repositorys_files(team_with, files, target, advice):
    team = team_with(files)
    sign = team.apply(target=target)
    obstacle = CodexView(team.repository).obstacle_to(sign)
    if advice is None:
        assert obstacle is None
    else:
        assert advice in f"{obstacle.way_out} {obstacle.command}$"


@pytest.mark.parametrize(("target", "since", "left_out"), [("CLAUDE.md", 5, 12), ("AGENTS.md", 17, 0)])
def test_codexs_sessions_count_only_for_a_sign_that_it_sees(team_with, target, since, left_out):
    team = team_with({target: "# App\n"})
    team.work(40, 2)
    sign = team.apply(target=target)
    work_with_codex(team, 12, 1)
    team.work(5)
    outcome = measure(sign)
    assert (outcome.since, outcome.left_out) == (since, left_out)
    assert outcome.since_affected == 12 - left_out
    assert outcome.unplaced_since == 0
    assert outcome.state == "collecting"


def test_a_block_that_is_moved_by_hand_is_seen(team_with):
    team = team_with({"AGENTS.md": "# App\n", "CLAUDE.md": "@AGENTS.md\n"})
    sign = team.apply()
    work_with_codex(team, 1)
    assert CodexView(team.repository).unseen()
    moved = team.remote.read("CLAUDE.md").replace("@AGENTS.md", "# App")
    team.remote.push({"AGENTS.md": moved, "CLAUDE.md": "@AGENTS.md\n"})
    sync_now(team.repository)
    sign.refresh_from_db()
    assert sign.found_in == "AGENTS.md"
    assert CodexView(team.repository).unseen() == {}


@pytest.mark.parametrize(("claude_md", "target"), [("@AGENTS.md\n", "AGENTS.md"), ("# App\n", "CLAUDE.md")])
def test_a_draft_goes_where_both_agents_read_it_if_there_is_such_a_file(team_with, folder, claude_md, target):
    repository = team_with({"AGENTS.md": "# App\n", "CLAUDE.md": claude_md}).repository
    rollout = Rollout().turn().run("python a.py", 127, "bash: python: command not found").run("python3 a.py")
    store_upload(repository, Upload(reduce_file(rollout.save(folder)).sessions), by=COMMAND_LINE)
    draft_signs(repository, "low", by=COMMAND_LINE)
    assert repository.signs.get().path == target
    proposal = SignProposal("Use pnpm", "The lock file is pnpm's.", "Install with pnpm.")
    assert take_proposal(repository, proposal, by=COMMAND_LINE).target == target
