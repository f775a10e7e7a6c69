import json
import random
from decimal import Decimal

import msgspec
import pytest

from learnings.agents.client.failures.signals import STOPPED_BY_GUARD
from learnings.agents.client.readers.files import Cursor, reduce_file
from learnings.agents.client.reflect.moments import read_conversations
from learnings.agents.models import Session
from learnings.agents.protocol import Kind
from learnings.agents.sessions import permissions
from tests.learnings.agents.rollouts import ROOT, Rollout, exited, running

LAYOUTS = {"2025": {"turn_ids": False}, "old": {}, "new": {"records": True}}
REPLY_USD = Decimal("0.005")
NOT_FOUND = "bash: python: command not found"
SWITCHED = "Switched to a new branch 'cart'\n"
SANDBOX = {"sandbox_policy": {"type": "workspace-write", "network_access": False}}
every_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@pytest.fixture
def read(folder):
    return lambda rollout: reduce_file(rollout.save(folder)).sessions[0]


@every_layout
def test_a_reply_is_counted_once_at_openais_prices_without_its_cached_input(cli, shop, folder, layout):
    Rollout(**layout).turn().run("python a.py", 127, NOT_FOUND).run("python3 a.py").save(folder)
    cli("import", folder, "--repo", "shop")
    session = Session.objects.get()
    assert session.agent == "codex"
    assert session.branch == "main"
    assert session.tokens == {"input": 2000, "output": 200, "cache_write": 0, "cache_read": 8000}
    assert session.cost_usd == 2 * REPLY_USD
    assert "python3" in session.failures.get().record.resolution["action"]


@every_layout
def test_forks_and_subagents_count_once_in_any_order_and_in_parts(cli, shop, folder, layout):
    parent = Rollout(**layout).turn().run("python a.py", 127, NOT_FOUND).reply()
    fork, helper = parent.fork(), parent.subagent()
    if layout == LAYOUTS["2025"]:  # With no turn ids, only their totals tell siblings' replies apart.
        fork.total["output_tokens"] += 1
        helper.total["output_tokens"] += 2
    for sibling in parent, fork, helper.turn().reply():
        sibling.turn().reply()
    grandchild, twin = fork.fork().turn().reply(), Rollout(**layout).turn().reply()
    dice, family = random.Random(7), [parent, fork, helper, grandchild, twin]
    for share in (0.4, 0.8, 1):
        for rollout in dice.sample(family, len(family)):
            cli("import", rollout.save(folder, round(share * len(rollout.lines))), "--repo", "shop")
    replies = {session.key: session.cost_usd / REPLY_USD for session in Session.objects.all()}
    assert replies == {parent.id: 5, fork.id: 1, grandchild.id: 1, twin.id: 1}
    assert Session.objects.get(failures_real=1).key == parent.id


def test_a_session_that_a_newer_version_resumes_goes_on(read):
    rollout = Rollout().turn().reply()
    rollout.records = True
    assert len(read(rollout.turn().reply().reply()).messages) == 3


def test_a_total_alone_gives_the_difference(read):
    rollout = Rollout().turn()
    for tokens in (100, 100, 350, 40):
        rollout.add("event_msg", type="token_count", info={"total_token_usage": {"input_tokens": tokens}})
    assert [message.input for message in read(rollout).messages] == [100, 250, 40]


def test_the_fast_tier_has_its_own_price(cli, shop, folder):
    settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}}
    Rollout().turn().add("event_msg", **settings).reply().save(folder)
    cli("import", folder, "--repo", "shop")
    assert Session.objects.get().cost_usd == 2 * REPLY_USD


def test_messages_tell_their_thread_and_what_came_before_them(read):
    parent = Rollout().turn().reply().add("compacted", message="Summary").reply()
    first, second = read(parent).messages
    assert first.prompted
    assert second.compacted
    helper = parent.subagent().turn().reply()
    assert [message.thread for message in read(helper).messages] == [helper.id]


@pytest.mark.parametrize(
    ("name", "arguments", "output"),
    [
        ("exec_command", {"cmd": "python a.py", "workdir": ROOT}, exited(127, NOT_FOUND)),
        (
            "shell_command",
            {"command": "python a.py"},
            f"Exit code: 127\nWall time: 0 seconds\nOutput:\n{NOT_FOUND}",
        ),
        (
            "shell",
            {"command": ["bash", "-lc", "python a.py"]},
            json.dumps({"output": NOT_FOUND, "metadata": {"exit_code": 127}}),
        ),
        ("shell", {"command": ["python", "a.py"]}, [{"type": "input_text", "text": exited(127, NOT_FOUND)}]),
    ],
)
def test_each_shell_tool_fails_as_claude_codes_does(read, name, arguments, output):
    [failure] = read(Rollout().turn().call(name, arguments, output)).failures
    assert (failure.tool, failure.command) == ("Bash", "python a.py")
    assert failure.error == f"Exit code 127\n{NOT_FOUND}"


def test_a_rollout_from_before_token_counts_still_has_its_failures(folder):
    call = {"type": "local_shell_call", "call_id": "c", "action": {"command": ["python", "a.py"]}}
    output = json.dumps({"output": NOT_FOUND, "metadata": {"exit_code": 127}})
    lines = [
        {"id": "old", "timestamp": "2025-08-01T10:00:00Z", "instructions": None},
        {"record_type": "state"},
    ]
    lines += [call, {"type": "function_call_output", "call_id": "c", "output": output}]
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    [session] = reduce_file(folder / "a.jsonl").sessions
    assert session.key == "old"
    assert [failure.command for failure in session.failures] == ["python a.py"]


def test_a_command_run_from_a_script_is_read_from_its_item(read):
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["/bin/zsh", "-lc", "python a.py"]}
    item |= {"cwd": f"file://{ROOT}/my%20api", "aggregated_output": NOT_FOUND, "exit_code": 127}
    [failure] = read(Rollout().turn().add("event_msg", type="item_completed", item=item)).failures
    assert failure.command.endswith("&& python a.py")
    assert failure.key == "exec-1"


def test_a_polled_command_fails_once_with_all_that_it_said(read):
    rollout = Rollout().turn().call("exec_command", {"cmd": "npm test"}, running(7, "FAIL src/a.test.ts\n"))
    started = rollout.last_call
    [failure] = read(rollout.poll(7, running(7)).poll(7, exited(1, "Done in 9s"))).failures
    assert failure.key == started
    assert failure.kind == Kind.CHECK
    assert "FAIL src/a.test.ts" in failure.error


def test_a_command_that_is_still_running_fixes_nothing_and_saves_no_output(folder):
    rollout = Rollout().turn().run("python a.py", 127, NOT_FOUND)
    first = reduce_file(
        rollout.call("exec_command", {"cmd": "python3 a.py"}, running(7, "hunter2")).save(folder)
    )
    assert first.sessions[0].failures[0].fix is None
    saved = msgspec.json.encode(first.cursor)
    assert b"hunter2" not in saved
    later = reduce_file(rollout.poll(7, exited(0)).save(folder), msgspec.json.decode(saved, type=Cursor))
    assert later.sessions[0].failures[0].fix.new == "python3"


@pytest.mark.parametrize(
    ("command", "code", "output", "branch"),
    [
        ("git switch -c cart", 0, SWITCHED, "cart"),
        ("git switch -", 0, "Switched to branch 'cart'\r\n", "cart"),
        ("git fetch && git checkout --track origin/cart", 0, SWITCHED, "cart"),
        (f"cd {ROOT} && git checkout -B 'cart'", 0, "Switched to and reset branch 'cart'", "cart"),
        (f"git -C {ROOT} switch -c cart", 0, SWITCHED, "cart"),
        ("git switch -c cart && pytest", 1, f"{SWITCHED}1 failed", "cart"),
        ("git switch old; git switch -c cart", 0, f"Switched to branch 'old'\n{SWITCHED}", "cart"),
        ("git switch -q old && git switch -c cart", 0, SWITCHED, "cart"),
        ("git switch -c cart && pytest; git switch -", 0, f"{SWITCHED}Switched to branch 'main'", "main"),
        ('git switch -c cart; git switch "$was"', 0, f"{SWITCHED}Switched to branch 'main'", "main"),
        ("git switch -c cart; git switch -q main", 0, SWITCHED, "main"),
        ("git checkout v1", 0, "HEAD is now at 1a2b3c4 Release", "HEAD"),
        ("git checkout HEAD a.py && git reset --hard", 0, "HEAD is now at 1a2b3c4 Release", "main"),
        ("git switch -c cart", 128, "fatal: a branch named 'cart' already exists", "main"),
        ("git switch -c cart", 1, SWITCHED, "main"),
        ("cat checkout.log", 0, SWITCHED, "main"),
        ("git checkout -- a.log && cat a.log", 0, SWITCHED, "main"),
        ("cd ../other && git switch -c cart", 0, SWITCHED, "main"),
        ("git -C ../other switch -c cart", 0, SWITCHED, "main"),
        ("GIT_DIR=../other/.git git switch -c cart", 0, SWITCHED, "main"),
    ],
)
def test_the_branch_follows_what_git_confirms(read, command, code, output, branch):
    session = read(Rollout().turn().reply().run(command, code, output).reply())
    assert session.messages[0].branch == "main"
    assert session.messages[-1].branch == branch
    assert session.branch == branch


def test_a_switch_in_another_workdir_is_not_followed_and_one_from_a_script_is(read):
    rollout = Rollout().turn().run("git switch -c cart", 0, SWITCHED, workdir="/work/other")
    assert read(rollout).branch == "main"
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["git", "switch", "-c", "cart"]}
    item |= {"cwd": f"file://{ROOT}", "aggregated_output": SWITCHED, "exit_code": 0}
    assert read(rollout.add("event_msg", type="item_completed", item=item).reply()).branch == "cart"


def test_a_switch_is_followed_wherever_an_earlier_read_stopped(folder):
    rollout = Rollout().turn().call("exec_command", {"cmd": "git switch -c cart"}, running(7, SWITCHED))
    rollout.poll(7, exited(0)).reply()
    for lines in range(1, len(rollout.lines) - 1):
        saved = msgspec.json.encode(reduce_file(rollout.save(folder, lines)).cursor)
        later = reduce_file(rollout.save(folder), msgspec.json.decode(saved, type=Cursor))
        assert later.sessions[0].messages[-1].branch == "cart"


def test_a_server_that_the_agent_stops_is_no_failure(read):
    rollout = Rollout().turn().call("exec_command", {"cmd": "npm run dev"}, running(7))
    assert read(rollout.poll(7, exited(130), chars="\x03")).failures[0].kind == Kind.IGNORED


def test_a_move_to_the_right_folder_is_the_fix(read):
    rollout = Rollout().turn().run("npm run build", 254, "npm error enoent Could not read package.json")
    fix = read(rollout.run("npm run build", workdir=f"{ROOT}/web")).failures[0].fix
    assert fix.command == "cd web && npm run build"
    assert fix.explained


def test_a_patch_is_an_edit_and_none_of_it_is_kept(read):
    wrong = f"apply_patch verification failed: Failed to find context 'hunter2' in {ROOT}/a.py:\nhunter2"
    rollout = Rollout().turn().run("pytest", 1, "1 failed").patch(f"{ROOT}/a.py", wrong).patch("a.py")
    check, edit = read(rollout.run("pytest")).failures
    assert (edit.tool, edit.command) == ("Edit", "a.py")
    assert edit.error == "apply_patch verification failed: Failed to find context"
    assert check.fix.between == ("a.py",)


@pytest.mark.parametrize(
    ("output", "kind", "words"),
    [
        ("exec command rejected by user", Kind.IGNORED, "declined"),
        (
            'exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user\\")" }',
            Kind.IGNORED,
            "declined",
        ),
        ("aborted by user after 3.1s", Kind.IGNORED, "interrupted"),
        (f"Command blocked by PreToolUse hook: {STOPPED_BY_GUARD}. Command: hunter2", Kind.IGNORED, "guard"),
        ("Command blocked by PreToolUse hook: No. Command: hunter2", Kind.BLOCKED, "hook"),
        ("`curl hunter2` rejected: blocked by policy", Kind.BLOCKED, "approval policy"),
        (exited(1, "touch: cannot touch 'a': Read-only file system"), Kind.BLOCKED, "sandbox"),
        (exited(6, "curl: (6) Could not resolve host: example.com"), Kind.BLOCKED, "sandbox"),
    ],
)
def test_refusals_are_classed_and_quote_nothing(read, output, kind, words):
    [failure] = read(Rollout().turn(**SANDBOX).call("exec_command", {"cmd": "make"}, output)).failures
    assert failure.kind == kind
    assert words in failure.error
    assert "hunter2" not in failure.error


def test_only_a_command_in_the_sandbox_is_refused_by_it(read):
    error = "curl: (6) Could not resolve host: example.com"
    rollout = Rollout().turn().run("curl a", 6, error).turn(**SANDBOX).run("curl b", 6, error)
    free, confined, escalated = read(
        rollout.run("curl c", 6, error, sandbox_permissions="require_escalated")
    ).failures
    assert (free.kind, escalated.kind) == (Kind.REAL, Kind.REAL)
    assert permissions.explain(confined) == (permissions.Refusal.SANDBOX, "curl b")


def test_nothing_private_is_sent(cli, shop, folder):
    git = {"repository_url": "https://me:hunter2@git.example.com/team/shop.git"}
    rollout = Rollout(git=git, base_instructions={"text": "hunter2"}).turn("Use hunter2 as the name.")
    rollout.run("cat notes.txt", 0, "hunter2").run(
        "curl -u me:hunter2 localhost", 7, "hunter2\ncurl: (7) Failed"
    )
    rollout.call("search", {"query": "hunter2"}, "error: hunter2").save(folder)
    sent = cli("import", folder, "--repo", "shop", "--dry-run", "--json").stdout
    assert "curl: (7) Failed" in sent
    assert "hunter2" not in sent
    assert ROOT not in sent


@pytest.mark.parametrize("records", [False, True])
def test_moments_are_what_the_person_typed_in_this_very_thread(folder, records):
    parent = Rollout(records=records).turn("# Open tabs:\n- a.py\n\n## My request for Codex:\nAdd a cart.")
    parent.run("npm install").add("event_msg", type="turn_aborted", reason="interrupted").turn(
        "No, use pnpm."
    )
    family = parent.reply(), parent.fork().turn("Try it again."), parent.subagent().turn("You are a helper.")
    moments = [
        one for file in family for talk in read_conversations(file.save(folder)) for one in talk.moments
    ]
    assert [moment.text for moment in moments] == ["Add a cart.", "No, use pnpm.", "Try it again."]
    assert moments[1].signal == "interruption"
    assert moments[1].context == "Bash npm install"


def test_a_line_of_an_unknown_kind_is_passed_over_and_a_damaged_one_reported(folder):
    rollout = Rollout().turn().add("event_msg", type="novelty", usage="much").reply()
    reduced = reduce_file(rollout.add("event_msg", type="token_count", info="none").save(folder))
    assert len(reduced.sessions[0].messages) == 1
    assert [problem.line for problem in reduced.problems] == [len(rollout.lines)]


def test_with_no_path_codexs_folders_are_read_and_a_lost_folder_is_known_by_its_remote(
    cli, shop, tmp_path, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    Rollout().turn("Always use pnpm.").reply().save(tmp_path / "codex/sessions/2026/06/01")
    Rollout().turn("Yes").reply().save(tmp_path / "codex/archived_sessions")
    assert "shop: 2 sessions imported" in cli("import").stdout
    assert [one["text"] for one in cli.json("reflect", "--dry-run")["moments"]] == ["Always use pnpm."]


def test_other_agents_files_are_counted_by_name(cli, shop, folder):
    Rollout().turn().reply().save(folder)
    for name in "ab":
        (folder / f"{name}.jsonl").write_text('{"type":"session.start","data":{"sessionId":"s"}}\n')
    (folder / "c.json").write_text(json.dumps({"sessionId": "s", "projectHash": "1", "messages": []}))
    assert "Skipped GitHub Copilot (2 files), Gemini CLI (1 file)." in cli("import", folder).stderr
    summary = cli.json("import", folder)
    assert summary["other_agents"][0] == {"name": "GitHub Copilot", "files": 2}
    assert summary["warnings"] == []


@pytest.mark.parametrize("said", ["A hook's own words", "write_stdin failed: Unknown process id 7"])
def test_a_result_that_does_not_tell_how_a_command_ended_counts_for_nothing(read, said):
    rollout = Rollout().turn().call("exec_command", {"cmd": "npm test"}, running(7)).poll(7, said)
    session = read(rollout)
    assert session.failures == []
    assert session.successes == []
