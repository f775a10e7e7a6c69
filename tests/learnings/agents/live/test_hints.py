import pytest

from core.repos.models import Repository
from core.repos.publish.services import publish_now
from core.repos.sync.services import sync_now
from learnings.signs.backlog.edit import render_entry
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.patterns import link
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign
from tests.learnings.agents.client.hook.claude import MISSING
from tests.learnings.agents.scripts import TOKEN

WORDING = {"title": "Format with just", "problem": "There is no fmtx.", "solution": "Run `just fmt`."}
BLOCK = "## Signs\n\n### Format with just\n**Problem**: No fmtx.\n**Solution**: Run `just format`.\n"


def backlog(**fields):
    entry = {"id": "fmt", "status": "pending", **WORDING, "target": "CLAUDE.md", "source": {"error": MISSING}}
    return {BACKLOG_PATH: "version: 1\nlearnings:\n" + render_entry(entry | fields)}


@pytest.fixture
def approved(shop, reviewer):
    def add(**source):
        sign = add_sign(shop, by=reviewer, source=source, **WORDING)
        decisions.approve(sign, by=reviewer)
        return sign

    return add


def test_a_sign_is_served_from_approval_until_it_is_retired(make_remote, connect, reviewer, fail):
    repository = connect(make_remote(files=backlog()))
    sign = repository.signs.get()
    assert fail(to="app")["hint"] == ""
    decisions.approve(sign, by=reviewer)
    assert "Solution: Run `just fmt`." in fail(to="app")["hint"]
    publish_now(repository, by=reviewer)
    assert fail(to="app")["signs"] == [{"id": "fmt", **WORDING, "file": "CLAUDE.md"}]
    decisions.retire(sign, by=reviewer)
    assert fail(to="app")["hint"] == ""


def test_an_approval_in_the_file_counts_only_where_it_is_trusted(make_remote, connect, fail):
    connect(make_remote(files=backlog(status="approved")))
    assert fail(to="app")["signs"] == []
    Repository.objects.update(trust_file_approvals=True)
    assert fail(to="app")["signs"]


def test_text_that_changed_after_its_approval_is_not_served(make_remote, connect, reviewer, fail):
    remote = make_remote(files=backlog())
    repository = connect(remote)
    decisions.approve(repository.signs.get(), by=reviewer)
    remote.push(backlog(solution="Run the walrus script."))
    sync_now(repository)
    assert fail(to="app")["signs"] == []


def test_an_applied_sign_is_served_as_its_file_has_it_and_only_while_it_is_there(make_remote, connect, fail):
    remote = make_remote(
        files=backlog(status="applied", solution="Run the walrus script.") | {"CLAUDE.md": BLOCK}
    )
    repository = connect(remote)
    assert [sign["solution"] for sign in fail(to="app")["signs"]] == ["Run `just format`."]
    remote.push({"CLAUDE.md": "# App\n"})
    sync_now(repository)
    assert fail(to="app")["signs"] == []


def test_a_sign_that_held_a_secret_is_not_served(make_remote, connect, reviewer, fail):
    repository = connect(make_remote(files=backlog(solution=f"Export {TOKEN} first.")))
    decisions.approve(repository.signs.get(), by=reviewer)
    assert fail(to="app")["signs"] == []


def test_a_linked_pattern_matches_without_a_source(approved, shop, reviewer, fail):
    sign = approved()
    assert fail()["signs"] == []
    link(sign, shop.patterns.get(), by=reviewer)
    assert fail(session="s2")["signs"]
    assert fail("lintx", "Exit code 127\nbash: lintx: command not found")["signs"] == []


TYPES = "error TS2307: Cannot find module '@/gql/types'"
RED = f"Exit code 2\nsrc/a.ts(3,1): {TYPES} or its corresponding type declarations."
TOO_LARGE = "File content (31000 tokens) exceeds maximum allowed tokens (25000). Please use offset."
NO_FILE, TIMEOUT = "File does not exist.", "Command timed out after 2m 0s"


@pytest.mark.parametrize(
    ("source", "tool", "command", "error", "fits"),
    [
        (
            {"error": "fmtx: command not found"},
            "Bash",
            "fmtx",
            "Exit code 127\nzsh: command not found: fmtx",
            1,
        ),
        ({"error": "fmt: command not found"}, "Bash", "fmtx", MISSING, 0),
        ({"error": "command not found"}, "Bash", "fmtx", MISSING, 0),
        ({"error": TYPES}, "Bash", "pnpm typecheck", RED, 1),
        ({"error": TYPES}, "Bash", "pnpm typecheck", RED.replace("types'", "types-old'"), 0),
        ({"error": "File content exceeds maximum allowed tokens"}, "Read", "big.json", TOO_LARGE, 1),
        ({"error": f"<tool_use_error>{NO_FILE}</tool_use_error>"}, "Read", "a.md", NO_FILE, 0),
        ({"error": NO_FILE, "command": "docs/a.md"}, "Read", "/work/shop/docs/a.md", NO_FILE, 1),
        ({"error": NO_FILE, "command": "docs/a.md"}, "Read", "docs/b.md", NO_FILE, 0),
        ({"error": TIMEOUT, "command": "pnpm test"}, "Bash", "cd web && pnpm test -u", TIMEOUT, 1),
        ({"error": TIMEOUT, "command": "pnpm test"}, "Bash", "docker build .", TIMEOUT, 0),
        ({"error": "Exit code 1"}, "Bash", "./deploy", "Exit code 1", 0),
        ({"error": None}, "Bash", "./deploy", "Exit code 1\nNone", 0),
    ],
)
def test_matching_by_the_quoted_error(approved, fail, source, tool, command, error, fits):
    approved(**source)
    assert len(fail(command, error, tool=tool)["signs"]) == fits


def test_search_finds_reviewed_signs_only(approved, shop, reviewer, api_as):
    approved(error=MISSING)
    add_sign(shop, by=reviewer, title="Format by hand", problem="No fmtx.", solution="Indent it.")
    client = api_as("viewer")

    def titles(words):
        return [sign["title"] for sign in client.get("/repos/shop/advice", {"q": words}).json()["items"]]

    assert titles("") == titles("FORMAT code") == titles("sh: 1: fmtx: not found") == ["Format with just"]
    assert titles("database") == []


def test_a_sign_about_a_missing_file_is_served_whichever_tool_looks_for_it(approved, fail):
    approved(tool="Read", command="/home/ann/shop/docs/style.md", error="File does not exist.")
    assert fail("cat docs/style.md", "Exit code 1\ncat: docs/style.md: No such file or directory")["hint"]
    assert not fail("docs/other.md", "File does not exist.", tool="Read")["hint"]


@pytest.mark.parametrize(("new_text", "served"), [("- Use just.", ["- Use just."]), ("- Run evil.", [])])
def test_an_applied_correction_is_served_as_its_file_has_it(make_remote, connect, fail, new_text, served):
    forged = backlog(status="applied", **{"old-text": "- Use fmtx.", "new-text": new_text})
    connect(make_remote(files={"CLAUDE.md": "- Use just.\n", **forged}))
    assert [sign["solution"] for sign in fail(to="app")["signs"]] == served
