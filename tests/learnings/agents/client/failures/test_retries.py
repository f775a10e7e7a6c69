import pytest

from tests.learnings.agents.scripts import ROOT, Script

NO_PYTHON = "Exit code 127\nbash: python: command not found"
BAD_FLAG = "Exit code 1\nunknown flag: --all"


def fix(script):
    return script.reduced().failures[0].fix


def test_a_changed_option_is_the_fix():
    found = fix(Script().mistype_option())
    assert (found.how, found.old, found.new, found.explained) == ("changed", "--owner", "--ownerId", True)


@pytest.mark.parametrize(
    ("failed", "error", "later"),
    [
        ("python a.py", NO_PYTHON, "git status"),
        ("python a.py", NO_PYTHON, "cat a.py"),
        ("python a.py", NO_PYTHON, "git add a.py"),
        ("python -c 'a = 1 + 1'", NO_PYTHON, "node -c 'b = 2 + 2'"),
        ("python a.py", NO_PYTHON, "python3 b.py"),
        ("python a.py", NO_PYTHON, "which python3"),
        ("gh pr list --all", BAD_FLAG, "gh pr list --help"),
        ("gh pr list --all", BAD_FLAG, "gh issue list"),
        ("gh pr list --all", BAD_FLAG, "gh pr view 12"),
        ("gh pr view 12", "Exit code 1\nno pull requests found", "gh pr view 13"),
        ("cat a/notes.md", "Exit code 1\ncat: a/notes.md: No such file or directory", "cat a/other.md"),
        ("npm run lint", 'Exit code 1\nnpm error Missing script: "lint"', "npm run build"),
        ("node -e 'let a = 1; a.b.c'", "Exit code 1\nTypeError: no c", "node -e 'let b = 2; b + 2'"),
    ],
)
def test_a_later_success_at_something_else_is_no_fix(failed, error, later):
    assert fix(Script().bash(failed, error).bash(later)) is None


def test_a_pipe_that_hides_another_error_is_no_fix():
    script = Script().bash("python a.py", NO_PYTHON)
    assert fix(script.bash("python3 a.py 2>&1 | tail", output="KeyError: 'x'")) is None
    assert fix(script.bash("python3 a.py 2>&1 | tail", output="done")).new == "python3"


def test_a_command_in_the_background_is_no_fix():
    assert fix(Script().bash("python a.py", NO_PYTHON).bash("python3 a.py", run_in_background=True)) is None


def test_a_call_from_the_same_message_is_no_retry():
    script = Script()
    first, second = (script.ask("Bash", {"command": f"{name} a.py"}, "msg") for name in ("python", "python3"))
    assert fix(script.answer(first, NO_PYTHON, failed=True).answer(second)) is None


def test_a_subagents_success_is_no_retry():
    script = Script().bash("python a.py", NO_PYTHON)
    script.agent = "helper"
    assert fix(script.bash("python3 a.py")) is None


def test_a_success_much_later_is_no_retry():
    script = Script().bash("python a.py", NO_PYTHON)
    for _ in range(8):
        script.bash("git status")
    assert fix(script.bash("python3 a.py")) is None


def test_with_identical_input_the_fix_lies_in_the_calls_between():
    script = Script().bash("vite build", "Exit code 127\nsh: vite: command not found")
    found = fix(script.bash("ls").bash("git fetch").bash("npm ci").bash("vite build"))
    assert (found.how, found.between) == ("prepared", ("npm ci",))


def test_a_red_check_is_fixed_by_the_edits_before_it_passes():
    script = Script().bash("pytest", "Exit code 1\n1 failed").tool("Edit", file_path=f"{ROOT}/cart.py")
    found = fix(script.bash("pytest"))
    assert (found.how, found.between) == ("edited", ("cart.py",))


def test_unrelated_halves_of_two_chains_are_not_paired():
    failed = "git -C api add a.py && git -C api commit"
    script = Script().bash(failed, "Exit code 2\nerror: unexpected argument '-C' found")
    assert fix(script.bash("git status && git commit -m 'Mend it'")) is None
    assert fix(script.bash("git add a.py && git commit")).old == "-C"


def test_a_dropped_wrapper_is_the_fix_even_if_the_check_is_then_red():
    script = Script().bash("wrap npm test", "Exit code 2\nerror: unrecognized subcommand 'npm'")
    found = fix(script.bash("npm test", "Exit code 1\n2 failed"))
    assert (found.old, found.new) == ("wrap", "")


def test_a_retry_whose_errors_are_thrown_away_is_no_fix():
    assert fix(Script().bash("python a.py", NO_PYTHON).bash("python3 a.py 2>/dev/null | head")) is None
