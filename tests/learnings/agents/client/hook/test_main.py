"""The hook as a process: whatever happens, the session goes on."""

import json
import socket
import threading
from contextlib import suppress

import pytest
from django.core.signals import request_started

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.tokens.services import issue_token
from learnings.agents.models import Failure, Loaded, Session
from learnings.recorder.models import Cascade
from learnings.recorder.settings import configure
from tests.learnings.agents.client.hook.claude import MISSING, Claude, context_of
from tests.learnings.agents.scripts import TOKEN, Script
from tests.support.git import git, write_files
from tests.support.installation import Installation


@pytest.fixture
def laptop(tmp_path):
    return Installation(tmp_path / "laptop")


@pytest.fixture
def claude(laptop, live_server, shop):
    _, token = issue_token("hook", Role.AGENT, by=COMMAND_LINE)
    checkout = laptop.folder / "shop"
    git(laptop.folder, "init", checkout)
    git(checkout, "remote", "add", "origin", "git@git.example.com:team/shop.git")
    return Claude(laptop, checkout, SIGNBOOK_URL=live_server.url, SIGNBOOK_TOKEN=token)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def offline(laptop, listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    return Claude(laptop, laptop.folder, SIGNBOOK_URL=url, SIGNBOOK_TOKEN="t", SIGNBOOK_REPO="shop")


@pytest.mark.parametrize(
    ("arguments", "stdin", "env"),
    [
        ([], "not json", {}),
        ([], "[" * 100_000, {}),
        (["--no-such-option"], '{"session_id": "s", "hook_event_name": "SomethingNew"}', {}),
        ([], '{"session_id": "s", "hook_event_name": "SessionStart"}', {"SIGNBOOK_MAX_FILE_MB": "lots"}),
        ([], '{"session_id": "s", "hook_event_name": "SessionStart"}', {"SIGNBOOK_HOME": "/dev/null/home"}),
        ([], '{"session_id": "../\\ud800", "hook_event_name": "PostToolUseFailure", "tool_input": 7}', {}),
    ],
    ids=["text", "deep", "arguments", "setting", "no-folder", "odd-fields"],
)
def test_bad_input_exits_0_and_says_nothing(laptop, arguments, stdin, env):
    assert laptop.run("hook", *arguments, stdin=stdin, SIGNBOOK_URL="no-address", **env).stdout == ""


def test_without_a_server_set_it_keeps_nothing(laptop):
    assert Claude(laptop, laptop.folder).fail() is None
    assert not laptop.home.exists()


@pytest.mark.parametrize(
    ("event", "also_not"), [("PostToolBatch", {"msgspec"}), ("PostToolUseFailure", set())]
)
def test_it_starts_without_anything_heavy(laptop, event, also_not):
    payload = json.dumps({"session_id": "s", "hook_event_name": event, "error": MISSING})
    done = laptop.run("hook", stdin=payload, SIGNBOOK_URL="no-address", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "learnings" in imported
    assert not imported & {"django", "celery", "click", "rich", "httpx", "pydantic", "yaml", *also_not}


def test_it_gives_up_on_a_reply_that_never_ends_and_spools_no_secret(laptop, listener):
    finished = threading.Event()

    def trickle():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
            while not finished.wait(0.2):
                connection.sendall(b" ")

    claude, thread = offline(laptop, listener), threading.Thread(target=trickle, daemon=True)
    thread.start()
    del claude.env["SIGNBOOK_HOOK_WAIT_SECONDS"]
    assert claude.fail(f"TOKEN={TOKEN} fmtx src", f"{MISSING}\nerror: bad token {TOKEN}") is None
    finished.set()
    [parcel] = claude.spool
    assert "fmtx: command not found" in parcel.read_text()
    assert parcel.stat().st_mode & 0o077 == 0
    assert not [file for file in laptop.home.rglob("*") if file.is_file() and TOKEN in file.read_text()]


def test_what_was_refused_is_sent_later_and_the_transcript_adds_no_second_count(claude):
    script = Script(cwd=str(claude.folder), branch="fix-format")
    call = script.ask("Bash", {"command": "fmtx src"})
    script.answer(call, MISSING, failed=True).save(claude.transcript.parent)
    helper = Script(cwd=str(claude.folder), agent="a1").bash(
        "lintx", "Exit code 127\nsh: 1: lintx: not found"
    )
    helper.save(claude.transcript.parent, "s1/subagents/agent-a1.jsonl")
    token, claude.env["SIGNBOOK_TOKEN"] = claude.env["SIGNBOOK_TOKEN"], "revoked"
    claude.fail(tool_use_id=call)
    assert (len(claude.spool), Failure.objects.count()) == (1, 0)

    claude.env["SIGNBOOK_TOKEN"] = token
    assert claude.send("SessionEnd", reason="other") is None
    claude.wait_for_sender()
    session = Session.objects.get()
    assert (session.failures_real, session.repository.records.count(), session.tokens_output) == (2, 2, 200)
    assert Failure.objects.get(key=call).branch == "fix-format"


def test_a_cascade_warns_once_by_default(claude, shop):
    configure(shop, {"threshold": 2}, by=COMMAND_LINE)
    assert claude.fail() is None
    warning = claude.fail()
    assert "2 times in this session" in context_of(warning)
    assert Cascade.objects.get().get_absolute_url() in warning["systemMessage"]
    assert claude.end_batch() is None
    assert claude.fail() is None
    claude.wait_for_sender()


def test_a_pause_stops_only_the_subagent_that_fails_and_an_interrupt_is_no_failure(claude, shop):
    configure(shop, {"threshold": 2, "hook_action": "pause"}, by=COMMAND_LINE)
    claude.fail(agent_id="a1")
    assert claude.fail(agent_id="a1", is_interrupt=True) is None
    claude.fail(agent_id="a1")
    assert claude.end_batch(agent_id="a2") is None
    assert "2 times" in claude.end_batch(agent_id="a1")["stopReason"]
    claude.wait_for_sender()


def test_it_notes_the_signs_at_the_start_and_those_loaded_later(claude):
    marked = {name: f"<!-- signbook:sign id={name} -->\n" for name in ("root", "web", "unread")}
    marked["web"] = f"- **Lint**: always. {marked['web']}"
    files = {"CLAUDE.md": marked["root"], "web/CLAUDE.md": marked["web"], "api/CLAUDE.md": marked["unread"]}
    write_files(claude.folder, files)
    claude.send("InstructionsLoaded", file_path=str(claude.folder / "web/CLAUDE.md"), load_reason="nested")
    assert claude.send("SessionStart", source="startup") is None
    claude.wait_for_sender()
    loaded = Loaded.objects.get()
    assert (loaded.session_key, loaded.from_start, loaded.signs) == ("s1", True, ["root", "web"])
    assert loaded.sees_bullets
    assert not Session.objects.exists()


def test_a_project_that_is_not_connected_is_never_named_to_the_server(claude):
    git(claude.folder, "remote", "set-url", "origin", "https://git.example.com/me/diary.git")
    Script(cwd=str(claude.folder)).bash("fmtx src", MISSING).save(claude.transcript.parent)
    asked = set()

    def note(environ, **_):
        asked.add((environ["REQUEST_METHOD"], environ["PATH_INFO"], environ["QUERY_STRING"]))

    request_started.connect(note)
    assert claude.send("SessionStart") is None
    claude.wait_for_sender()
    assert claude.fail() is None
    assert claude.send("Stop") is None
    assert claude.spool == []
    assert claude.send("SessionEnd") is None
    claude.wait_for_sender()
    request_started.disconnect(note)
    assert asked == {("GET", "/api/v1/repos", "limit=1000&offset=0")}


def test_a_second_copy_of_the_hook_leaves_a_call_to_the_first(laptop):
    claude = Claude(laptop, laptop.folder, SIGNBOOK_URL="no-address")
    for call in ("toolu_1", "toolu_1", "toolu_2"):
        claude.fail(tool_use_id=call)
    assert len(claude.spool) == 2


def test_installing_says_what_keeps_the_hook_from_working(claude, laptop):
    install = "hook", "install", "--project", claude.folder, "--url", claude.env["SIGNBOOK_URL"]
    assert "--token-stdin" in laptop.run(*install, exits=1).stderr
    assert "do nothing" not in laptop.run(*install, **claude.env).stderr
    git(claude.folder, "remote", "set-url", "origin", "https://git.example.com/me/diary.git")
    assert "The hook will do nothing here yet. No git remote" in laptop.run(*install, **claude.env).stderr


def test_the_doctor_names_the_step_that_fails(claude, laptop):
    env = claude.env | {"PATH": f"{laptop.command.parent}:{laptop.env['PATH']}"}
    doctor = "hook", "doctor", "--project", claude.folder
    assert "signbook hook install" in laptop.run(*doctor, exits=1, **env).stderr
    laptop.run("hook", "install", "--project", claude.folder)
    steps = {row["step"]: row for row in json.loads(laptop.run(*doctor, "--json", **env).stdout)}
    assert steps["repository"]["detail"] == "shop; on a cascade: warn"
    assert "does not accept" in laptop.run(*doctor, exits=1, **env | {"SIGNBOOK_TOKEN": "old"}).stderr
