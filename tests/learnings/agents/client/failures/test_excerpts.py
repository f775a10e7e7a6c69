import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.agents.client.failures.classes import describe
from learnings.agents.client.failures.excerpts import call_excerpt, error_excerpt
from learnings.agents.drafts.evidence import Mistake, Project
from learnings.agents.drafts.weighing import find_lessons
from learnings.agents.protocol import FailureReport
from tests.learnings.agents.scripts import ROOT

FAILED = "Exit code 1\nerror: it broke"
LEAKS = [
    ("Bash", {"command": "git commit -m 'Zanzibar plan'"}, FAILED),
    ("Bash", {"command": 'git commit -m "$(cat <<\'EOF\'\nSay "Zanzibar"\nEOF\n)" && git push'}, FAILED),
    ("Bash", {"command": "cat > a.py << EOF\nZanzibar = 1\nEOF\npython a.py"}, FAILED),
    ("Bash", {"command": "cat > a.py <<'EOF'\nZanzibar = 1"}, FAILED),
    ("Bash", {"command": "echo Zanzibar > notes.txt"}, FAILED),
    ("Bash", {"command": "(cd a; echo Zanzibar) | wc"}, FAILED),
    ("Bash", {"command": "gh pr comment --body 'Zanzibar'"}, FAILED),
    ("Bash", {"command": "claude -p Zanzibar"}, FAILED),
    ("Bash", {"command": "# Zanzibar thought\nmake", "description": "Zanzibar"}, FAILED),
    ("Bash", {"command": "python -c 'x = 1\nZanzibar'"}, FAILED),
    ("Bash", {"command": "sed -i 's/Zanzibar/other/' a.py"}, FAILED),
    (
        "Bash",
        {"command": "cat notes.md missing.md"},
        "Exit code 1\nThe Zanzibar launch failed\ncat: missing.md: gone",
    ),
    ("Bash", {"command": "bun test"}, "Exit code 1\n12 |  throw new Error(Zanzibar)\nerror: boom"),
    (
        "Bash",
        {"command": "python a.py"},
        'Exit code 1\n  File "a.py"\n    raise KeyError(Zanzibar)\nKeyError: 1',
    ),
    ("Bash", {"command": "make"}, "The user doesn't want to proceed. The user said:\nZanzibar"),
    (
        "Bash",
        {"command": "a && b"},
        "This Bash command contains multiple operations. The following parts: Zanzibar",
    ),
    (
        "Bash",
        {"command": "ask 'Is the Zanzibar plan ready?'"},
        "Exit code 1\nerror: Is the Zanzibar plan ready?",
    ),
    (
        "Bash",
        {"command": "PGPASSWORD=Zanzibar psql && mysql -u app -pZanzibar --password 'Zanzibar'"},
        FAILED,
    ),
    (
        "Edit",
        {"file_path": "a.py", "old_string": "Zanzibar"},
        "String to replace not found.\nString: Zanzibar",
    ),
    ("Write", {"file_path": "a.py", "content": "Zanzibar"}, "File has not been read yet."),
    ("Edit", {"file_path": "a.py", "old_string": "x = Zanzibar"}, "No match for x = Zanzibar in the file"),
    ("Grep", {"pattern": "(Zanzibar"}, "rg: regex parse error: (Zanzibar"),
    ("Task", {"prompt": "Look"}, "The Zanzibar launch is ready"),
    ("mcp__db__query", {"sql": {"where": ["Zanzibar"]}}, "The table Zanzibar does not exist"),
    ("Task", {"prompt": "Zanzibar"}, "Agent type not found"),
    ("WebFetch", {"url": "https://example.com/Zanzibar", "prompt": "Zanzibar"}, "Request failed"),
    ("mcp__notes__add", {"path": "Zanzibar"}, 'Refused "the Zanzibar note that the agent had written"'),
]


@pytest.mark.parametrize(("tool", "arguments", "output"), LEAKS)
def test_prose_and_file_contents_are_left_out(tool, arguments, output):
    failure = describe("call", tool, arguments, output, ROOT)
    assert failure.error
    assert "Zanzibar" not in repr(failure)


def test_the_outline_of_a_command_and_its_telling_lines_are_kept():
    command = f"cd {ROOT}/web\ngh pr create --title 'Add the cart' --draft 2>&1 | tail -5"
    output = (
        "Exit code 1\nWarning: 2 files changed\n\x1b[31mpull request create failed: no commits\x1b[0m\nBye"
    )
    failure = describe("call", "Bash", {"command": command}, output, ROOT)
    assert failure.command == "cd web; gh pr create --title '…' --draft 2>&1 | tail -5"
    assert failure.error == "Exit code 1\npull request create failed: no commits"


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        (f"{ROOT}/src/vouchers.py", "src/vouchers.py"),
        (ROOT, "."),
        (f"{ROOT}-old/a.py", "~/shop-old/a.py"),
        (r"C:\Users\dev\divorce\lawyer.txt", r"~\…\….txt"),
        ("/Users/dev/.claude/projects/-Users-dev-shop/a", "~/.claude/projects/~/a"),
        ("app/home/page.tsx", "app/home/page.tsx"),
    ],
)
def test_paths_lose_the_project_and_home_folders(text, scrubbed):
    assert call_excerpt("Read", {"file_path": text}, ROOT) == scrubbed


PIECES = st.sampled_from(
    [*"\"'\\|&;<>#$()= \n\x00", "<<E", "cd", "a" * 700, "echo", "-m", "x: command not found"]
)


@given(st.lists(PIECES).map("".join), st.lists(PIECES).map("".join))
def test_any_command_and_error_give_a_report_that_the_server_accepts(command, output):
    failure = describe("call", "Bash", {"command": command}, output, ROOT)
    assert msgspec.json.decode(msgspec.json.encode(failure), type=FailureReport) == failure
    assert find_lessons([Mistake(failure, "s1", 1)], Project()) == []


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        (
            "a.rb:3:in `<main>': undefined method `total' for #<User pin: swordfish> (NoMethodError)",
            "NoMethodError: undefined method `total'",
        ),
        (
            "* What went wrong:\nProblem configuring task :test.\n> Unknown command-line option '--tests'.\n"
            "* Try:\n> Run with --info",
            "Caused by: Unknown command-line option '--tests'.",
        ),
    ],
)
def test_the_cause_that_ruby_or_gradle_gives_is_kept_without_an_objects_data(output, kept):
    assert error_excerpt("Bash", {"command": "./run --tests"}, output, "") == kept
