import pytest

from tests.learnings.agents.scripts import Script

MISSING = "bash: line 1: fmtx: command not found"


def failures(command, output):
    return Script().bash(command, output=output).reduced().failures


@pytest.mark.parametrize(
    ("command", "output", "kind", "cause"),
    [
        ("fmtx . 2>&1 | tail -5", MISSING, "real", "fmtx: command not found"),
        ("fmtx .; echo done", f"{MISSING}\ndone", "real", "fmtx: command not found"),
        (
            "cat -A a.py | head",
            "cat: illegal option -- A\nusage: cat [-belnstuv]",
            "real",
            "illegal option -- A",
        ),
        ("npm run types 2>&1 | tail", 'npm error Missing script: "types"', "real", "Missing script"),
        ("npm test 2>&1 | tail", "npm error enoent Could not read package.json", "real", "package.json"),
        ("cd web\nmake", "bash: line 1: cd: web: No such file or directory", "real", "cd: web"),
        (
            "git push 2>&1 | tail -3",
            "fatal: The current branch has no upstream branch",
            "real",
            "no upstream",
        ),
        ("./load 2>&1 | tail", "Traceback (most recent call last):\nKeyError: 'id'", "real", "KeyError"),
        ("python3 -m pytest | tail", "/usr/bin/python3.13: No module named pytest", "real", "No module"),
        ("uv run pytest -n 4 | tail", "pytest: error: unrecognized arguments: -n", "real", "arguments: -n"),
        ("cargo build 2>&1 | tail", "error: could not compile `shop` (lib)", "check", "could not compile"),
        ("./gradlew build | tail", "BUILD FAILED in 2s", "check", "BUILD FAILED"),
        ("./load 2>&1 | head", "Error: file not found: a.csv", "real", "file not found"),
        ("mix test 2>&1 | tail", "** (Mix) The database could not be created", "check", "database"),
        ("dart analyze | tail", "  error - lib/a.dart:4:6 - Undefined name - undefined", "check", "a.dart"),
        (
            "./manage.py test | tail",
            "Traceback (most recent call last):\nKeyError: 'id'",
            "check",
            "KeyError",
        ),
        ("pytest -q | tail -3", "FAILED tests/a.py::test_a\n1 failed, 3 passed", "check", "FAILED"),
    ],
)
def test_an_error_behind_a_pipe_or_before_a_semicolon_is_a_failure(command, output, kind, cause):
    [failure] = failures(command, output)
    assert failure.kind == kind
    assert not failure.flagged
    assert cause in failure.error
    assert "Exit code" not in failure.error


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat notes.txt", MISSING),
        ("cat notes.txt | tail", MISSING),
        ("grep -r 'fmtx: command not found' logs | head", MISSING),
        ("grep -h fmtx build.log | head", MISSING),
        ("git log -3 | cat", "fatal: not a git repository"),
        ("gh run view 5 --log-failed | tail", "npm error enoent Could not read package.json\n2 failed"),
        ("docker logs api 2>&1 | tail", "Traceback (most recent call last):\nKeyError: 'id'"),
        (f"echo '{MISSING}'; true", MISSING),
        ("pytest -q | tail -3", "Error: expected in this test\n4 passed"),
        ("npm run lint | tail", "0 errors"),
        ("./load 2>&1 | tail", "Error: skipped a row\nDone."),
        ("./load 2>&1 | grep Error", "Error: skipped a row"),
        ("ls dist; echo done", "ls: dist: No such file or directory\ndone"),
        ("tool --help 2>&1 | head", "Usage: tool [options]\n  --strict  fail on unknown option names"),
    ],
)
def test_a_file_a_search_or_a_passing_run_that_shows_an_error_is_no_failure(command, output):
    assert failures(command, output) == []


def test_a_retry_that_prints_the_error_again_is_no_fix():
    script = Script().bash("fmtx .", f"Exit code 127\n{MISSING}").bash("fmtx . 2>&1 | tail", output=MISSING)
    assert [failure.fix for failure in script.reduced().failures] == [None, None]


def test_the_four_classes_still_divide_only_what_the_agent_flagged(store, cli):
    store(Script().bash("fmtx . | tail", output=MISSING).bash("fmtx .", f"Exit code 127\n{MISSING}"))
    assert cli.json("sessions")["failures"] == {
        "real": 1,
        "check": 0,
        "blocked": 0,
        "ignored": 0,
        "unflagged": 1,
    }
    assert len(cli.json("records", "list", "--repo", "shop")) == 2
