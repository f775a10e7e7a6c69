import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.agents.failures.excerpts import scrub
from learnings.agents.failures.kinds import describe
from learnings.agents.failures.lessons import lesson
from learnings.agents.reports import FailureReport
from tests.learnings.agents.scripts import ROOT

FAILED = "Exit code 1\nerror: it broke"
LEAKS = [
    ("Bash", {"command": "git commit -m 'PRIVATE plan'"}, FAILED),
    ("Bash", {"command": 'git commit -m "$(cat <<\'EOF\'\nSay "PRIVATE"\nEOF\n)" && git push'}, FAILED),
    ("Bash", {"command": "cat > a.py << EOF\nPRIVATE = 1\nEOF\npython a.py"}, FAILED),
    ("Bash", {"command": "cat > a.py <<'EOF'\nPRIVATE = 1"}, FAILED),
    ("Bash", {"command": "echo PRIVATE > notes.txt"}, FAILED),
    ("Bash", {"command": "(cd a; echo PRIVATE) | wc"}, FAILED),
    ("Bash", {"command": "gh pr comment --body 'PRIVATE'"}, FAILED),
    ("Bash", {"command": "claude -p PRIVATE"}, FAILED),
    ("Bash", {"command": "# PRIVATE thought\nmake", "description": "PRIVATE"}, FAILED),
    ("Bash", {"command": "python -c 'x = 1\nPRIVATE'"}, FAILED),
    ("Bash", {"command": "sed -i 's/PRIVATE/other/' a.py"}, FAILED),
    (
        "Bash",
        {"command": "cat notes.md missing.md"},
        "Exit code 1\nThe PRIVATE launch failed\ncat: missing.md: gone",
    ),
    ("Bash", {"command": "bun test"}, "Exit code 1\n12 |  throw new Error(PRIVATE)\nerror: boom"),
    (
        "Bash",
        {"command": "python a.py"},
        'Exit code 1\n  File "a.py"\n    raise KeyError(PRIVATE)\nKeyError: 1',
    ),
    ("Bash", {"command": "make"}, "The user doesn't want to proceed. The user said:\nPRIVATE"),
    (
        "Bash",
        {"command": "a && b"},
        "This Bash command contains multiple operations. The following parts: PRIVATE",
    ),
    (
        "Bash",
        {"command": "ask 'Is the PRIVATE plan ready?'"},
        "Exit code 1\nerror: Is the PRIVATE plan ready?",
    ),
    ("Bash", {"command": "PGPASSWORD=PRIVATE psql && mysql -u app -pPRIVATE --password 'PRIVATE'"}, FAILED),
    ("Edit", {"file_path": "a.py", "old_string": "PRIVATE"}, "String to replace not found.\nString: PRIVATE"),
    ("Write", {"file_path": "a.py", "content": "PRIVATE"}, "File has not been read yet."),
    ("Task", {"prompt": "PRIVATE"}, "Agent type not found"),
    ("WebFetch", {"url": "https://example.com/PRIVATE", "prompt": "PRIVATE"}, "Request failed"),
    ("mcp__notes__add", {"path": "PRIVATE"}, 'Refused "the PRIVATE note that the agent had written"'),
]


@pytest.mark.parametrize(("tool", "arguments", "output"), LEAKS)
def test_prose_and_file_contents_are_left_out(tool, arguments, output):
    failure = describe("call", tool, arguments, output, ROOT)
    assert failure.error
    assert "PRIVATE" not in repr(failure)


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
        (f"{ROOT}/src/a.py in {ROOT}", "src/a.py in ."),
        (f"{ROOT}-old/a.py", "~/shop-old/a.py"),
        (r"C:\Users\dev\notes.txt", r"~\notes.txt"),
        ("/Users/dev/.claude/projects/-Users-dev-shop/a", "~/.claude/projects/~/a"),
        ("app/home/page.tsx", "app/home/page.tsx"),
    ],
)
def test_paths_lose_the_project_and_home_folders(text, scrubbed):
    assert scrub(text, ROOT) == scrubbed


PIECES = st.sampled_from(
    [*"\"'\\|&;<>#$()= \n\x00", "<<E", "cd", "a" * 700, "echo", "-m", "x: command not found"]
)


@given(st.lists(PIECES).map("".join), st.lists(PIECES).map("".join))
def test_any_command_and_error_give_a_report_that_the_server_accepts(command, output):
    failure = describe("call", "Bash", {"command": command}, output, ROOT)
    assert msgspec.json.decode(msgspec.json.encode(failure), type=FailureReport) == failure
    assert lesson(failure) is None
