import pytest

from learnings.agents.client.failures.classes import describe
from tests.learnings.agents.scripts import ROOT, Script

SHELL = [
    ("real", "fmtx .", "Exit code 127\nbash: line 1: fmtx: command not found"),
    ("real", "npm run test:unit", 'Exit code 1\nnpm error Missing script: "test:unit"'),
    ("real", "cd web && npm test", "Exit code 1\n(eval):cd:1: no such file or directory: web"),
    ("real", "pytest --cov", "Exit code 4\npytest: error: unrecognized arguments: --cov"),
    ("real", "pytest tests/a.py", "Exit code 4\nERROR: file or directory not found: tests/a.py"),
    ("real", "cat docs/api.md", "Exit code 1\ncat: docs/api.md: No such file or directory"),
    ("real", "git checkout test", "Exit code 1\nerror: Your local changes would be overwritten"),
    ("real", "npm install jest", "Exit code 1\nnpm error code ERESOLVE"),
    ("real", "grep -P x a", "Exit code 2\ngrep: invalid option -- P"),
    ("real", "curl -f localhost/admin", "Exit code 22\nThe request was blocked"),
    ("check", "uv run pytest -x", "Exit code 1\nE   FileNotFoundError: x\n1 failed, 3 passed"),
    ("check", "pytest", "Exit code 1\nsh: jq: command not found\nFAILED tests/test_a.py::test_a"),
    ("check", "cargo clippy", "Exit code 101\nerror: unused variable: `x`"),
    ("check", "npx tsc --noEmit", "Exit code 2\nsrc/a.ts(1,2): error TS2345: wrong"),
    ("check", "git commit -m x", "Exit code 1\nruff....Failed\n- hook id: ruff"),
    ("blocked", "rm -r build", "This command requires approval"),
    ("blocked", "rm -r build", "Permission to use Bash with command rm -r build has been denied."),
    ("blocked", "make", "PreToolUse:Bash hook error: [guard.sh]: use just"),
    (
        "blocked",
        "a && b",
        "This Bash command contains multiple operations. The following part requires approval: b",
    ),
    ("ignored", "make", "The user doesn't want to proceed with this tool use."),
    ("ignored", "make", "Exit code 137\n[Request interrupted by user for tool use]"),
    ("ignored", "make", "<tool_use_error>Sibling tool call errored</tool_use_error>"),
    ("ignored", "make", "<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>"),
    ("ignored", "grep -rn TODO src", "Exit code 1"),
    ("ignored", "docker ps | grep db", "Exit code 1"),
    ("ignored", "which jq", "Exit code 1\njq not found"),
    ("ignored", "ls .env", "Exit code 2\nls: cannot access '.env': No such file or directory"),
]


@pytest.mark.parametrize(("kind", "command", "output"), SHELL)
def test_a_failed_command_falls_in_its_class(kind, command, output):
    assert describe("call", "Bash", {"command": command}, output, ROOT).kind == kind


def test_a_result_line_says_exactly_which_calls_were_refused():
    script = Script(stream=True)
    call = script.ask("Bash", {"command": "deploy"})
    script.answer(call, "Not on Fridays", failed=True).result(0.1, denied=[call])
    assert [failure.kind for failure in script.reduced().failures] == ["blocked"]


def test_an_error_given_as_blocks_is_read():
    script = Script().tool(
        "Read", [{"type": "text", "text": "File does not exist."}], file_path=f"{ROOT}/a.py"
    )
    [failure] = script.reduced().failures
    assert (failure.kind, failure.command, failure.error) == ("real", "a.py", "File does not exist.")
