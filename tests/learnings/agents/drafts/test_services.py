import pytest
import yaml
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.repos.sync.services import sync_now
from learnings.agents.drafts.services import draft_signs
from learnings.recorder.models import Pattern
from learnings.recorder.patterns import curation
from learnings.signs.models import Sign
from learnings.signs.review import decisions
from tests.learnings.agents.drafts.stories import TOO_LARGE
from tests.learnings.agents.scripts import ROOT, TOKEN, Script

BACKLOG = ".claude/learnings/backlog.yaml"
NO_OPTION = "Exit code 1\nerror: unknown option '--owner'\n(Did you mean --ownerId?)"


def draft(repository, level="medium", **options):
    return draft_signs(repository, level, by=COMMAND_LINE, **options)


def too_large(name, path="big.py"):
    return Script(name).tool("Read", TOO_LARGE, file_path=f"{ROOT}/{path}")


def test_a_lesson_gets_one_draft_whose_evidence_and_confidence_grow(shop, store):
    store(*(Script(name).bash("tracker list --owner kx7qpwmdzt", NO_OPTION) for name in "ab"))
    assert draft(shop).created == 1
    assert Sign.objects.values_list("confidence", "evidence").get() == ("medium", 2)
    store(Script("c").mistype_option().mistype_option())
    assert (draft(shop).updated, draft(shop).updated) == (1, 0)
    sign = Sign.objects.get()
    assert (sign.status, sign.confidence, sign.sessions, sign.target) == ("pending", "high", 3, "CLAUDE.md")
    assert sign.origin == "session-c"
    assert sign.source == {
        "tool": "Bash",
        "command": "tracker list --owner …",
        "error": NO_OPTION,
        "session": "c",
        "timestamp": "2026-03-02T10:00:30Z",
    }


def test_a_draft_shows_its_commands_its_sessions_and_the_rule_that_causes_it(
    make_remote, connect, store, client_as, cli
):
    repository = connect(
        make_remote(files={"CLAUDE.md": "# App\n\nFind work with `tracker list --owner ID`.\n"})
    )
    store(Script("a").mistype_option(), Script("b").mistype_option(), into=repository)
    draft(repository)
    page = client_as("reviewer").get(Sign.objects.get().get_absolute_url()).text
    assert "2 failures in 2 sessions, the last on 2 Mar 2026" in page
    assert "tracker list --ownerId …" in page
    assert repository.sessions.get(key="a").get_absolute_url() in page
    assert "CLAUDE.md line 3</a>\n      leads agents into this mistake" in page
    assert (
        "2 failures in 2 sessions, the last on 2026-03-02.\n"
        "Failed: tracker list --owner …\n"
        "Error:  Exit code 1\n"
        "        error: unknown option '--owner'\n"
        "        (Did you mean --ownerId?)\n"
        "Worked: tracker list --ownerId …\n"
        "CLAUDE.md line 3 leads agents into this mistake: Find work with `tracker list --owner ID`.\n"
    ) in cli("signs", "show", "--repo", "app", Sign.objects.get().ref).stdout


def test_a_draft_that_the_evidence_no_longer_bears_is_withdrawn_and_can_return(shop, store):
    def without_python(name):
        return (
            Script(name)
            .bash("python a.py", "Exit code 127\nbash: python: command not found")
            .bash("python3 a.py")
        )

    store(without_python("a"))
    draft(shop)
    store(Script("b").bash("python a.py"))
    assert draft(shop).withdrawn == 1
    assert not Sign.objects.waiting().exists()
    store(without_python("c"))
    draft(shop)
    history = Sign.objects.waiting().get().decisions.values_list("action", flat=True)
    assert list(history) == ["redrafted", "withdrawn", "drafted"]


def test_a_linters_rule_is_a_pattern_and_a_red_test_is_not(shop, store):
    for name in "abc":
        script = Script(name).bash("ruff check", f"Exit code 1\n{name}.py:1:8: F401 `os` imported but unused")
        store(script.bash("pytest", "Exit code 1\n1 failed"))
    draft(shop)
    assert Pattern.objects.get().occurrences == 3
    assert Sign.objects.get().patterns.get() == Pattern.objects.get()


def test_a_reviewers_wording_stays_and_a_rejected_draft_does_not_return(shop, store, reviewer):
    store(Script("a").mistype_option())
    draft(shop)
    decisions.edit(Sign.objects.get(), {"title": "Mind the option"}, by=reviewer)
    store(Script("b").mistype_option())
    draft(shop)
    assert Sign.objects.values_list("title", "evidence").get() == ("Mind the option", 2)
    decisions.reject(Sign.objects.get(), by=reviewer)
    store(Script("c").mistype_option())
    draft(shop, "low", auto_approve=True)
    assert Sign.objects.get().status == "rejected"


def test_two_patterns_with_one_lesson_share_a_draft(shop, store):
    for name, error in {"a": "bash: pytest: command not found", "b": "No module named 'shop'"}.items():
        store(Script(name).bash("pytest -q", f"Exit code 1\n{error}").bash("uv run pytest -q"))
    draft(shop)
    assert (Pattern.objects.count(), Sign.objects.get().evidence) == (2, 2)


def test_a_failure_with_no_known_fix_or_a_muted_pattern_gets_no_draft(shop, store, reviewer):
    store(Script("a").mistype_option())
    curation.set_muted(Pattern.objects.get(), True, by=reviewer)
    store(Script("b").bash("jq . a.json", "Exit code 127\nbash: jq: command not found"))
    draft(shop, "low")
    assert (Pattern.objects.count(), Sign.objects.count()) == (2, 0)


def test_an_error_that_the_backlog_has_a_sign_for_gets_no_draft(make_remote, connect, store):
    entry = {
        "id": "owner",
        "status": "rejected",
        "title": "T",
        "problem": "P",
        "solution": "S",
        "target": "CLAUDE.md",
    }
    backlog = yaml.safe_dump({"version": 1, "learnings": [entry | {"source": {"error": NO_OPTION}}]})
    repository = connect(make_remote(files={BACKLOG: backlog}))
    store(Script().mistype_option(), into=repository)
    assert draft(repository).created == 0


def test_weaker_drafts_wait_for_a_lower_minimum(cli, shop, folder):
    Script().bash("tracker list --owner x", NO_OPTION).save(folder)
    assert "0 signs drafted, 1 left out as too uncertain" in cli("import", folder, "--repo", "shop").stdout
    cli("import", folder, "--repo", "shop", "--confidence-min", "low")
    assert Sign.objects.get().confidence == "low"


def test_only_a_reviewer_approves_and_only_drafts_of_high_confidence(api_as, shop, store):
    store(too_large("a").mistype_option(), too_large("b"))
    assert api_as("agent").post("/repos/shop/drafts", {"auto_approve": True}).status_code == 403
    assert api_as("reviewer").post("/repos/shop/drafts", {"auto_approve": True}).json()["approved"] == 1
    assert dict(Sign.objects.values_list("confidence", "status")) == {"high": "approved", "medium": "pending"}


def test_a_draft_holds_no_secret_and_can_be_written(shop, store):
    command = f"API_TOKEN={TOKEN} tracker list"
    store(Script().bash(f"{command} --owner x", NO_OPTION).bash(f"{command} --ownerId x"))
    draft(shop)
    assert "API_TOKEN=…" in Sign.objects.get().grounds["working"]
    assert Sign.objects.get().obstacle == ""


def test_a_lesson_about_a_file_goes_to_the_nearest_instructions_and_a_shell_lesson_to_the_root(
    make_remote, connect, store
):
    repository = connect(
        make_remote(files={"AGENTS.md": "# App\n", "api/AGENTS.md": "# API\n", "api/v1/big.py": ""})
    )
    store(too_large("a", "api/v1/big.py").mistype_option(), too_large("b", "api/v1/big.py"), into=repository)
    draft(repository)
    assert dict(Sign.objects.values_list("confidence", "path")) == {
        "medium": "api/AGENTS.md",
        "high": "AGENTS.md",
    }


def test_a_draft_enters_the_backlog_only_once_it_is_approved(cli, remote, connect, folder):
    connect(remote)
    Script().mistype_option().tool("Read", TOO_LARGE, file_path=f"{ROOT}/big.py").save(folder)
    head = remote.head()
    cli("import", folder, "--repo", "app")
    cli("signs", "apply", "--repo", "app")
    assert remote.head() == head
    cli("import", folder, "--repo", "app", "--auto-approve")
    cli("signs", "apply", "--repo", "app")
    backlog = yaml.safe_load(remote.read(BACKLOG))
    [entry] = backlog["learnings"]
    assert (backlog["extracted-from"], entry["status"], entry["source"]["tool"]) == (
        "session-s1",
        "applied",
        "Bash",
    )
    assert str(timezone.now().year) in str(backlog["extracted-at"])
    assert "--ownerId" in remote.read("CLAUDE.md")


@pytest.mark.parametrize(
    ("command", "error", "files"),
    [
        (
            "npm run types",
            'npm error Missing script: "types"',
            {"package.json": '{"scripts": {"types": "tsc"}}'},
        ),
        ("make types", "make: *** No rule to make target 'types'.", {"Makefile": "A := 1\r\ntypes: a\r\n"}),
    ],
)
def test_a_draft_of_a_missing_script_is_withdrawn_once_it_is_added(
    shop, remote, store, command, error, files
):
    shop.url = str(remote.path)
    shop.save()
    store(*(Script(name).bash(command, f"Exit code 1\n{error}") for name in "abc"))
    remote.push({f"web/{name}": text for name, text in files.items()} | {"api/package.json": "{"})
    sync_now(shop)
    assert draft(shop).created == 1
    remote.push(files)
    sync_now(shop)
    assert draft(shop).withdrawn == 1
