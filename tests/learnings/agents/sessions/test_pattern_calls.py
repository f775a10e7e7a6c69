from importlib import import_module

from django.apps import apps

from core.accounts.actors import COMMAND_LINE
from learnings.agents.sessions.redaction import redact_stored
from learnings.recorder.models import Pattern, Record
from tests.learnings.agents.scripts import Script
from tests.support.agents import Agent

UNKNOWN = 'Exit code 1\nnpm error Missing script: "check"'


def mistaken(session):
    return Script(session).bash("npm run check", UNKNOWN).bash("npm run check:all")


def test_a_patterns_page_shows_its_commands_and_the_rule_that_names_them(
    make_remote, connect, store, client_as
):
    rules = "# Rules\n\nRun `npm run check` before a commit.\nRun `npm run checkout` never.\n"
    store(mistaken("s1"), mistaken("s2"), into=connect(make_remote(files={"CLAUDE.md": rules})))
    page = client_as("viewer").get(Pattern.objects.get().get_absolute_url())
    failed, worked = page.context["groups"]
    assert failed[2] == [("npm run check", 2, 2)]
    assert worked[2] == [("npm run check:all", 2, 2)]
    assert "CLAUDE.md line 3" in page.text
    assert "CLAUDE.md line 4" not in page.text


def test_a_rule_that_names_the_missing_file_is_shown(make_remote, connect, store, client_as):
    repository = connect(make_remote(files={"CLAUDE.md": "Read docs/style.md first.\n"}))
    store(Script().tool("Read", "File does not exist.", file_path="docs/style.md"), into=repository)
    assert "CLAUDE.md line 1" in client_as("viewer").get(Pattern.objects.get().get_absolute_url()).text


def test_a_retry_that_worked_does_not_fix_a_pattern_but_a_reported_fix_does(shop, store):
    store(mistaken("s1"))
    record = Record.objects.get()
    assert record.fixed_at
    assert record.pattern.state == "open"
    Agent(shop).resolve(record, "Added the script")
    assert Pattern.objects.get().state == "fixed"


def test_an_upgrade_tells_retries_from_reported_fixes(shop, store):
    store(mistaken("s1"))
    agent = Agent(shop)
    reported = agent.resolve(agent.fail(session_id="s1"), "Added `db` to the compose file")
    Record.objects.update(retried=False)
    Pattern.objects.update(last_reported_fix=None)
    import_module("learnings.recorder.migrations.0005_mark_retries").mark_retries(apps, None)
    assert Record.objects.get(retried=False) == reported
    assert sorted(pattern.state for pattern in Pattern.objects.all()) == ["fixed", "open"]


def test_red_checks_group_by_rule_even_after_a_redaction(shop, store):
    for rule in ("F401", "F841"):
        store(Script(rule).bash("ruff check .", f"Exit code 1\napp.py:1:1: {rule} Unused\nFound 1 error."))
    store(Script().bash("npx eslint .", "Exit code 1\n  1:1  error  Not so  acme/zorblat-quux\n1 problem"))
    redact_stored(shop, dry_run=False, by=COMMAND_LINE)
    rules = ("F401", "F841", "acme/zorblat-quux")
    assert Agent(shop).counts() == {f"The code breaks the linter's rule {rule}": 1 for rule in rules}
