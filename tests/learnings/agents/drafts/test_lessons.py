import pytest

from learnings.agents.drafts.lessons import best_lesson, lesson
from tests.learnings.agents.scripts import ROOT, Script

# The failed command, its error, the commands after it, and the draft's confidence and title.
TAUGHT = [
    (
        "python a.py",
        "bash: python: command not found",
        ["python3 a.py"],
        "high",
        "Use python3 instead of python",
    ),
    ("pytest -q", "zsh: command not found: pytest", ["uv run pytest -q"], "high", "Run pytest with uv run"),
    (
        "pytest -q",
        "E   ModuleNotFoundError: No module named 'shop'",
        ["python -m pytest -q"],
        "high",
        "Run pytest with python -m",
    ),
    (
        "ruff check .",
        "bash: ruff: command not found",
        ["source .venv/bin/activate && ruff check ."],
        "high",
        "Run source .venv/bin/activate before ruff check",
    ),
    (
        "docker-compose up -d",
        "bash: docker-compose: command not found",
        ["docker compose up -d"],
        "high",
        "Use docker compose instead of docker-compose",
    ),
    (
        "timeout 30 make serve",
        "(eval):1: command not found: timeout",
        ["gtimeout 30 make serve"],
        "high",
        "Use gtimeout instead of timeout",
    ),
    (
        "npm run typecheck",
        'npm error Missing script: "typecheck"',
        ["cat package.json", "npm run type-check"],
        "high",
        "Use npm run type-check, not npm run typecheck",
    ),
    (
        "npm test",
        "npm error enoent Could not read package.json",
        [f"cd {ROOT}/web && npm test"],
        "high",
        "Run npm test from web",
    ),
    (
        "cd web && npm test",
        "bash: line 1: cd: web: No such file or directory",
        ["npm test"],
        "high",
        "Check the shell's folder before cd web",
    ),
    (
        "gh pr checks 4711 --verbose",
        "unknown flag: --verbose",
        ["gh pr checks 4711"],
        "high",
        "Do not pass --verbose to gh pr checks",
    ),
    (
        "gh pr view 4711 --json title,merged",
        'Unknown JSON field: "merged"',
        ["gh pr view 4711 --json title,mergedAt"],
        "high",
        "Use mergedAt instead of merged with gh pr view",
    ),
    (
        "grep -oP x+ a.txt",
        "grep: invalid option -- P",
        ["grep -oE x+ a.txt"],
        "high",
        "Use -oE instead of -oP with grep",
    ),
    (
        "git add app/[id]/page.tsx",
        "(eval):1: no matches found: app/[id]/page.tsx",
        ["git add 'app/[id]/page.tsx'"],
        "high",
        "Quote arguments that hold *, ? or brackets",
    ),
    (
        "./setup.sh",
        "bash: ./setup.sh: Permission denied",
        ["bash setup.sh"],
        "high",
        "Use bash setup.sh instead of ./setup.sh",
    ),
    (
        "git push",
        "fatal: no upstream branch.\nTo push, use\n  git push --set-upstream origin cart",
        ["git push -u origin cart"],
        "high",
        "Pass -u to git push",
    ),
    (
        "vite build",
        "sh: 1: vite: not found",
        ["npm install", "vite build"],
        "medium",
        "Run npm install before vite build",
    ),
    (
        "git stauts",
        "git: 'stauts' is not a git command.\n\nThe most similar command is\n\tstatus",
        [],
        "medium",
        "Use status instead of stauts with git",
    ),
    (
        "git add dist/app.js",
        "The following paths are ignored by one of your .gitignore files:\ndist\nhint: Use -f",
        ["git add -f dist/app.js"],
        "medium",
        "Do not git add dist",
    ),
    (
        "timeout 9 npm test",
        "zsh: command not found: timeout",
        ["npm test"],
        "high",
        "Do not wrap commands in timeout",
    ),
    (
        "cd web && make",
        "bash: cd: web: No such file or directory",
        [f"cd {ROOT}/web && make"],
        "high",
        "Check the shell's folder before cd web",
    ),
    (
        "git diff main...HEAD",
        "fatal: ambiguous argument 'main...HEAD': unknown",
        ["git diff master...HEAD"],
        "high",
        "Use the branch master, not main",
    ),
    (
        "make lint",
        "make: *** No rule to make target 'lint'.",
        ["make -C api lint"],
        "high",
        "Pass -C to make lint",
    ),
    ("fmtx .", "bash: fmtx: command not found", ["just fmt ."], "low", "Use just fmt instead of fmtx"),
    ("seed-db", "error: connection refused", ["make db", "seed-db"], "low", "Run make db before seed-db"),
]
NOT_TAUGHT = [
    ("jq . a.json", "bash: jq: command not found", []),
    ("pytest", "1 failed", ["make fixtures", "pytest"]),
    ("pytest", "1 failed", ["pytest --deselect tests/a.py"]),
    ("git fetch", "fatal: unable to access the remote", ["git fetch"]),
    ("git push", "error: failed to push some refs", ["git push --force"]),
    ("git branch -d old", "error: not fully merged. Run 'git branch -D old'", ["git branch -D old"]),
    ("apt install jq", "E: Permission denied", ["sudo apt install jq"]),
    (
        "pip install x",
        "error: externally-managed-environment",
        ["pip install x --break-system-packages"],
    ),
]


def taught(failed, error, later):
    script = Script().bash(failed, f"Exit code 1\n{error}")
    for command in later:
        script.bash(command)
    return lesson(script.reduced().failures[0])


@pytest.mark.parametrize(("failed", "error", "later", "confidence", "title"), TAUGHT)
def test_a_failure_with_a_known_fix_teaches_a_lesson(failed, error, later, confidence, title):
    found = taught(failed, error, later)
    assert (found.confidence, found.title, found.path) == (confidence, title, "")
    assert "4711" not in found.problem + found.solution


@pytest.mark.parametrize(("failed", "error", "later"), NOT_TAUGHT)
def test_no_fix_a_red_check_luck_and_force_teach_nothing(failed, error, later):
    assert taught(failed, error, later) is None


def test_a_lesson_names_what_failed_and_what_to_do_without_one_off_ids():
    found = lesson(Script().mistype_option().reduced().failures[0])
    assert found.problem == "`tracker list --owner …` fails with `error: unknown option '--owner'`."
    assert found.solution == "Use `--ownerId` instead of `--owner`: `tracker list --ownerId …`."


def test_a_slow_command_needs_a_longer_timeout():
    script = (
        Script()
        .bash("make e2e", "Exit code 143\nCommand timed out after 2m 0s")
        .bash("make e2e", timeout=600_000)
    )
    assert lesson(script.reduced().failures[0]).title == "Give make e2e a longer timeout"


def test_the_tools_own_protocol_teaches_nothing():
    path = f"{ROOT}/a.py"
    script = Script().tool("Edit", "File has not been read yet.", file_path=path).tool("Read", file_path=path)
    [failure] = script.tool("Edit", file_path=path).reduced().failures
    assert failure.fix is not None
    assert lesson(failure) is None


def test_a_wrong_path_is_worth_a_sign_once_a_second_session_tries_it():
    script = Script().tool("Read", "File does not exist.", file_path=f"{ROOT}/cart.py")
    [failure] = script.tool("Read", file_path=f"{ROOT}/src/cart.py").reduced().failures
    assert best_lesson([("a", failure), ("a", failure)]).lesson.confidence == "low"
    found = best_lesson([("a", failure), ("b", failure)]).lesson
    assert (found.confidence, found.path) == ("medium", "src/cart.py")
