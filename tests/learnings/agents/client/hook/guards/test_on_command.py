"""The hook's handlers in this process, against a real server. Sending happens when a test says so."""

import json
import time
from itertools import count

import pytest

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.tokens.services import issue_token
from learnings.agents.client.address import Address
from learnings.agents.client.hook import asking, folder, spool
from learnings.agents.client.hook.events import HookEvent
from learnings.agents.client.hook.guards.on_command import STOP_AND_ASK, STREAK_SECONDS, check_command
from learnings.agents.client.hook.on_batch import end_batch
from learnings.agents.client.hook.on_start import note_start
from learnings.agents.client.hook.on_stop import upload_session
from learnings.agents.client.hook.sender import send_spool
from learnings.recorder.settings import configure
from learnings.signs.guards.models import Hit, Mode
from learnings.signs.guards.services import remove_guard, set_guard
from learnings.signs.review.adding import add_sign
from learnings.signs.review.decisions import approve
from tests.support.installation import Installation

CALLS = count()


class Session:
    def __init__(self, address, key, root):
        self.address, self.key, self.root = address, key, root
        note_start(self.event("SessionStart"), address)

    def event(self, name, **fields):
        return HookEvent({"session_id": self.key, "cwd": str(self.root), "hook_event_name": name, **fields})

    def run(self, command, **fields):
        call = {"tool_name": "Bash", "tool_use_id": f"c{next(CALLS)}", "tool_input": {"command": command}}
        return check_command(self.event("PreToolUse", **call | fields), self.address)

    def is_stopped(self, command, **fields):
        answer = self.run(command, **fields)
        return bool(answer) and answer["hookSpecificOutput"].get("permissionDecision") == "deny"

    def is_paused(self):
        return end_batch(self.event("PostToolBatch"), self.address) is not None

    def end_turn(self):
        upload_session(self.event("Stop", transcript_path=str(self.root / "none.jsonl")), self.address)
        send_spool(self.address)


@pytest.fixture
def start(live_server, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNBOOK_REPO", "shop")
    monkeypatch.setattr(spool, "send_in_background", lambda: None)
    monkeypatch.setattr(asking, "PATIENCE_SECONDS", 60)
    address = Address(live_server.url, issue_token("hook", Role.AGENT, by=COMMAND_LINE)[1])
    return lambda key="s1", **changes: Session(address._replace(**changes), key, tmp_path)


@pytest.fixture
def guard(shop):
    def add(command="git push --force", mode=Mode.BLOCK, title="Never force"):
        sign = add_sign(shop, by=COMMAND_LINE, title=title, problem="Work is lost.", solution="Rebase.")
        approve(sign, by=COMMAND_LINE)
        set_guard(sign, command, mode, by=COMMAND_LINE)
        return sign

    return add


def test_a_block_tells_the_agent_the_sign_and_the_person_how_to_lift_it(start, guard):
    sign, session = guard(), start()
    answer = session.run("git push --force walrus")
    to_agent = answer["hookSpecificOutput"]["permissionDecisionReason"]
    assert "Solution: Rebase." in to_agent
    assert "lift" not in to_agent
    assert sign.get_absolute_url() in answer["systemMessage"]
    assert f"signbook hook lift {sign.ref} --session s1" in answer["systemMessage"]
    assert not [file for file in folder.path().rglob("*") if file.is_file() and "walrus" in file.read_text()]
    assert session.is_stopped("cd app; git push --force", tool_name="PowerShell")
    assert session.run("git push") is None
    assert session.run("git push --force", tool_name="mcp__notes__add") is None


def test_a_reminder_decides_nothing_and_waits_for_a_command_that_runs(start, guard):
    guard(), guard("git push", Mode.REMIND, "Pull first")
    session = start()
    assert "Pull first" not in json.dumps(session.run("git push --force"))
    assert set(session.run("git push")["hookSpecificOutput"]) == {"hookEventName", "additionalContext"}
    assert session.run("git push") is None
    assert session.run("git push", agent_id="a1")
    assert start("s2").run("git push")


def test_a_lift_is_for_one_guard_in_one_session_and_is_counted_at_once(start, guard, cli):
    sign, _ = guard(), guard("git clean", title="Keep files")
    session, other = start(), start("s2")
    lift = "hook", "lift", sign.ref, "--session", "s1"
    assert "has stopped nothing" in cli(*lift, exits=1).refusal
    assert session.is_stopped("git push --force")
    cli(*lift), cli(*lift)
    send_spool(session.address)
    assert sign.hits.filter(kind="lifted").count() == 1
    assert session.run("git push --force") is None
    assert session.run("git push --force", agent_id="a1") is None
    assert session.is_stopped("git clean")
    assert other.is_stopped("git push --force")
    session.end_turn()
    assert sorted(sign.hits.values_list("session_key", "kind")) == [
        ("s1", "lifted"),
        ("s1", "stopped"),
        ("s2", "stopped"),
    ]


@pytest.mark.parametrize(
    ("command", "is_stopped"),
    [
        ("signbook hook lift x --session s1", True),
        ("signbook.exe hook lift x --session s1", True),
        ("sh -c 'uv run .venv/bin/signbook signs guard x --mode off'", True),
        ("grep -r 'signbook hook lift' docs", False),
    ],
)
def test_an_agent_does_not_do_away_with_a_guard(start, guard, command, is_stopped):
    guard()
    assert start().is_stopped(command) == is_stopped


def test_the_end_of_a_turn_brings_new_guards_and_ends_old_ones(start, guard):
    sign, session = guard(), start()
    remove_guard(sign, by=COMMAND_LINE)
    session.end_turn()
    assert not session.is_stopped("git push --force")
    guard("git clean", title="Keep files")
    session.end_turn()
    assert session.is_stopped("git clean")


def test_without_the_server_the_last_copy_stands_and_hits_are_sent_later(start, guard):
    guard(), start()
    cut_off = start("s2", token="revoked")
    assert cut_off.is_stopped("git push --force")
    cut_off.end_turn()
    assert not Hit.objects.exists()
    start("s3").end_turn()
    assert Hit.objects.get().session_key == "s2"


@pytest.mark.parametrize(("hook_action", "pause_at"), [("warn", 6), ("pause", 3)])
def test_keeping_on_is_one_cascade_and_ends_in_a_pause(start, guard, shop, hook_action, pause_at):
    configure(shop, {"hook_action": hook_action}, by=COMMAND_LINE)
    guard()
    session = start()
    paused = [n for n in range(1, 8) if session.is_stopped("git push --force") and session.is_paused()]
    assert paused == list(range(pause_at, 8, pause_at))
    session.end_turn()
    assert [hit.opens_cascade for hit in Hit.objects.order_by("pk")] == [n == 3 for n in range(1, 8)]


def test_codex_cannot_be_paused_so_it_is_told_to_stop_for_as_long_as_it_keeps_on(start, guard):
    guard()
    session = start()
    answers = [session.run("git push --force", transcript_path="rollout-1.jsonl") for _ in range(7)]
    reasons = [answer["hookSpecificOutput"]["permissionDecisionReason"] for answer in answers]
    assert [STOP_AND_ASK in reason for reason in reasons] == [False] * 5 + [True] * 2
    assert "continue" not in answers[-1]


def test_slips_far_apart_or_by_different_subagents_are_no_cascade(start, guard, monkeypatch):
    guard()
    session, now = start(), time.time()
    for n in range(3):
        session.run("git push --force", agent_id=f"a{n}")
        with monkeypatch.context() as clock:
            clock.setattr(time, "time", lambda n=n: now + n * STREAK_SECONDS)
            session.run("git push --force")
    session.end_turn()
    assert [hit.opens_cascade for hit in Hit.objects.all()] == [False] * 6


def test_as_a_process_it_imports_little_and_a_damaged_copy_lets_the_command_run(start, guard, tmp_path):
    guard()
    session, laptop = start(), Installation(tmp_path)

    def run(command):
        event = session.event("PreToolUse", tool_name="Bash", tool_input={"command": command})
        env = {"SIGNBOOK_URL": session.address.url, "SIGNBOOK_REPO": "shop", "PYTHONPROFILEIMPORTTIME": "1"}
        done = laptop.run("hook", stdin=json.dumps(event.fields), **env)
        return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    answer, imported = run("git push --force")
    assert "deny" in answer
    assert not imported & {"django", "msgspec", "socket", "subprocess"}
    assert "tree_sitter" not in run("git status")[1]
    [copy] = folder.path("guards").iterdir()
    copy.write_text('{"guards": [7]}')
    assert run("git push --force")[0] == ""
