import json
from datetime import timedelta

import pytest

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.errors import Unavailable
from core.repos.tokens.services import issue_token
from learnings.agents.sessions.local_import import Database
from learnings.signs.models import Proposal, Sign
from tests.learnings.agents.client.reflect.conftest import CORRECTION, LESSON, corrected
from tests.learnings.agents.scripts import START, Script
from tests.support.git import git

LINT = "run the linter before you push"
OTHER = {"title": "Lint first", "problem": "CI goes red.", "solution": "Run `make lint`.", "quote": LINT}
NEXT_WEEK = START + timedelta(days=7)


def section(prompt, name):
    return prompt.partition(f"<{name}")[2].partition(f"</{name}>")[0]


def test_a_dry_run_shows_the_moments_and_does_nothing_else(reflect, folder, model, tmp_path):
    corrected().save(folder)
    moment = {"session": "s1", "signal": "reply", "text": CORRECTION, "context": "Bash npm install dayjs"}
    assert json.loads(reflect("--dry-run", "--json").stdout)["moments"][1] == moment
    assert CORRECTION in reflect("--dry-run").stdout
    assert model.prompts == []
    assert not (tmp_path / "home/reflect").exists()


def test_a_lesson_arrives_pending_without_the_persons_words(reflect, folder, model, tmp_path):
    corrected().save(folder)
    model.finds(LESSON)
    done = reflect("--yes")
    assert "wordsmith will read 2 moments of 1 session" in done.stderr
    assert "Cost: unknown." in done.stderr
    assert Sign.objects.get().status == "pending"
    assert Proposal.objects.get().worded_by == "wordsmith"
    assert "never install" not in str([*Sign.objects.values(), *Proposal.objects.values()])
    [memory] = (tmp_path / "home/reflect").iterdir()
    assert memory.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "fault",
    [{"quote": "Nobody typed this"}, {"quote": "we"}, {"quote": ""}, {"solution": " "}, {"title": "x" * 999}],
)
def test_a_lesson_without_evidence_or_usable_text_is_dropped(reflect, folder, model, fault):
    corrected().save(folder)
    model.finds(LESSON | fault)
    assert json.loads(reflect("--yes", "--json").stdout)["dropped"] == 1
    assert not Sign.objects.exists()


def test_sessions_are_counted_from_real_quotes_and_a_fork_counts_once(reflect, folder, model):
    corrected("s1").save(folder)
    (folder / "fork.jsonl").write_text(corrected("s1").text.replace('"sessionId": "s1"', '"sessionId": "f"'))
    corrected("s2").save(folder)
    corrected("s3", "It\u2019s pnpm in this project").save(folder)
    corrected("s4", "Thanks, that works").save(folder)
    model.finds(LESSON | {"sessions": 40, "more_quotes": ["it's  PNPM in this", "an invented quote"]})
    reflect("--yes")
    assert Sign.objects.get().said_in == 3


def test_a_second_run_calls_no_model_and_reading_again_makes_no_twin(reflect, folder, model):
    corrected().save(folder)
    model.finds(LESSON)
    model.finds(LESSON)
    reflect("--yes")
    assert "Nothing is new" in reflect("--yes").stderr
    assert len(model.prompts) == 1
    assert "No new lesson" in reflect("--yes", "--again").stdout
    assert len(model.prompts) == 2
    assert Sign.objects.count() == 1


def test_a_lesson_that_shows_only_across_weeks_is_found_after_its_transcript_is_gone(reflect, folder, model):
    old = (
        corrected("s1", LINT)
        .prompt("Paint the header blue")
        .prompt("CI was unhappy about style")
        .save(folder)
    )
    model.finds(leads=["unhappy about style"])
    model.finds(OTHER | {"more_quotes": ["linter before pushing"]})
    reflect("--yes")
    old.unlink()
    Script("s2", start=NEXT_WEEK).prompt("please use the linter before pushing").save(folder)
    reflect("--yes")
    assert LINT in section(model.prompts[1], "earlier_moments")
    assert "unhappy about style" in section(model.prompts[1], "earlier_moments")
    assert "Paint the header" not in model.prompts[1]
    assert Sign.objects.get().said_in == 2


def test_batches_are_merged_and_a_failure_loses_none_that_was_read(reflect, folder, model):
    for week, words in enumerate(["the oldest words", "pnpm please", CORRECTION]):
        script = Script(f"s{week}", start=START + timedelta(weeks=week))
        script.prompt(f"{words} {'and so on ' * 52}").save(folder)
    model.finds(LESSON)
    model.finds(LESSON | {"solution": "Never npm.", "quote": "pnpm please"})
    model.runs("exit 1")
    done = reflect("--batch-kb", 1, "--json", exits=1)
    assert "in 3 calls" in done.stderr
    assert LESSON["title"] in section(model.prompts[1], "proposed")
    assert [lesson["sessions"] for lesson in json.loads(done.stdout)["lessons"]] == [2]
    assert not Sign.objects.exists()
    reflect("--batch-kb", 1, "--yes")
    assert len(model.prompts) == 4
    assert "the oldest words" in section(model.prompts[3], "new_moments")
    assert Sign.objects.get().said_in == 2


def test_what_is_over_the_cap_on_batches_waits_for_the_next_run(reflect, folder, model):
    corrected("s1", "many words " * 50).prompt("other words " * 45).save(folder)
    assert "That leaves 1 moment" in reflect("--batch-kb", 1, "--max-batches", 1).stderr
    assert len(json.loads(reflect("--dry-run", "--json").stdout)["moments"]) == 1


def test_opposite_lessons_are_not_merged(reflect, folder, model):
    corrected().save(folder)
    titles = "Use pnpm, not npm", "Use npm, not pnpm"
    model.finds(*(LESSON | {"title": title, "solution": f"{title}."} for title in titles))
    assert len(json.loads(reflect("--json").stdout)["lessons"]) == 2


def test_the_model_hears_rules_and_decisions_and_can_report_an_ignored_rule(
    cli, connect, make_remote, folder, model
):
    connect(make_remote(files={"CLAUDE.md": "# App\n\n- Install packages with pnpm only.\n"}))
    command = "reflect", folder, "--repo", "app", "--with", "wordsmith", "--yes"
    corrected().prompt(LINT).save(folder)
    model.finds(LESSON | {"ignored_rule": "with pnpm only"}, OTHER | {"ignored_rule": "An invented rule"})
    model.finds(OTHER)
    cli(*command)
    assert "Install packages with pnpm only." in section(model.prompts[0], "existing_rules")
    assert (
        "Install packages with pnpm only." in Proposal.objects.get(sign__title=LESSON["title"]).ignored_rule
    )
    assert Proposal.objects.get(sign__title="Lint first").ignored_rule == ""

    cli(
        "signs",
        "reject",
        "--repo",
        "app",
        Sign.objects.get(title="Lint first").ref,
        "--reason",
        "A hook does it",
    )
    corrected("s2", LINT).save(folder)
    assert "No new lesson" in cli(*command).stdout
    assert "(rejected: A hook does it) Lint first" in section(model.prompts[1], "decided")


def test_a_recurring_failure_with_no_lesson_is_read_once_and_can_be_quoted(cli, reflect, folder, model):
    for session in ("s1", "s2"):
        Script(session).bash("./seed", "Exit code 2\nerror: the database is locked").save(folder)
    cli("import", folder, "--repo", "shop")
    model.finds(OTHER | {"quote": "the database is locked"})
    reflect("--yes")
    reflect("--yes")
    [prompt] = model.prompts
    assert "./seed" in section(prompt, "recurring_failures")
    assert Sign.objects.get().said_in == 2


def test_the_person_edits_sends_skips_or_leaves_each(reflect, folder, model):
    corrected().prompt(LINT).save(folder)
    third = {"title": "Pick dates with dayjs", "solution": "Import dayjs.", "quote": "Add a date picker"}
    model.finds(LESSON, OTHER, LESSON | third)
    reflect(stdin="e\nOnly pnpm\n\n\ny\ns\nk\nl\n")
    sign = Sign.objects.get()
    assert sign.title == "Only pnpm"
    assert sign.solution == LESSON["solution"]
    assert Proposal.objects.get().quote == LESSON["quote"]

    model.finds(LESSON, OTHER)
    again = reflect("--again", stdin="").stdout
    assert "1 of 1" in again
    assert third["title"] in again


def test_a_lesson_that_cannot_be_sent_is_kept_with_its_edit(reflect, folder, model, monkeypatch):
    def away(*arguments):
        raise Unavailable("The server is down.")

    corrected().save(folder)
    model.finds(LESSON)
    with monkeypatch.context() as patch:
        patch.setattr(Database, "propose", away)
        assert "It was not sent. The server is down." in reflect(stdin="e\nOnly pnpm\n\n\n\ns\nq\n").stderr
        assert "The server is down." in json.loads(reflect("--yes", "--json", exits=1).stdout)["error"]
    reflect("--yes")
    assert Sign.objects.get().title == "Only pnpm"


def test_a_models_text_cannot_control_the_terminal(reflect, folder, model):
    corrected().save(folder)
    model.finds(LESSON | {"title": "[red]Install\x1b[2J\ud800"})
    shown = reflect(stdin="s\n").stdout
    assert "[red]Install" in shown
    assert "\x1b" not in shown


def test_without_a_model_repeats_and_rules_are_listed_and_never_sent_unseen(cli, shop, folder):
    for number, words in enumerate([LINT, f"Please {LINT}.", f"Good. Now {LINT}", LINT, CORRECTION]):
        Script(f"s{number}").prompt("commit this").prompt(words).prompt("never mind").save(folder)
    command = "reflect", folder, "--repo", "shop"
    listed = cli.json(*command)["lessons"]
    assert [(lesson["solution"], lesson["sessions"]) for lesson in listed] == [(LINT, 4), (CORRECTION, 1)]
    assert "Nothing was sent" in cli(*command, "--yes").stdout
    assert not Sign.objects.exists()
    cli(*command, stdin="e\nLint first\n\nRun `make lint`.\n\ns\nk\n")
    assert Sign.objects.get().title == "Lint first"
    assert cli.json(*command)["lessons"] == []


def test_with_no_path_only_the_repositorys_own_sessions_are_read(cli, shop, tmp_path):
    git(tmp_path, "init", "shop")
    git(tmp_path / "shop", "remote", "add", "origin", shop.url)
    usual = tmp_path / "person/.claude/projects"
    assert "No transcript was found" in cli("reflect", exits=1).refusal
    corrected("s1", cwd=str(tmp_path / "shop")).save(usual)
    corrected("s2", "words about my diary", cwd=str(tmp_path)).save(usual)
    for options in ([], ["--repo", "shop"]):
        assert {one["session"] for one in cli.json("reflect", "--dry-run", *options)["moments"]} == {"s1"}
    assert "Left out: 1 session" in cli("reflect", "--dry-run").stderr


def test_a_damaged_memory_is_named(reflect, folder, tmp_path):
    corrected().save(folder)
    reflect()
    [memory] = (tmp_path / "home/reflect").iterdir()
    memory.write_text("{")
    assert f"{memory} is damaged" in reflect(exits=1).refusal


def test_two_people_on_a_server_count_for_one_sign(
    live_server, reflect, folder, model, monkeypatch, tmp_path
):
    monkeypatch.setenv("SIGNBOOK_URL", live_server.url)
    for person, solution in (("ada", "Use `pnpm add`."), ("bob", "Run `pnpm add --workspace-root`.")):
        monkeypatch.setenv("SIGNBOOK_TOKEN", issue_token(person, Role.AGENT, by=COMMAND_LINE)[1])
        monkeypatch.setenv("SIGNBOOK_HOME", str(tmp_path / person))
        corrected(person).save(folder, "only.jsonl")
        model.finds(LESSON | {"solution": solution})
        done = reflect("--yes")
    assert LESSON["title"] in section(model.prompts[1], "proposed")
    assert "said by 2 people in 2 sessions" in done.stdout
    assert Sign.objects.count() == 1
