"""The `signbook` command as a process: exit codes, messages, and what it needs to start."""

import json
import socket

import pytest

from tests.learnings.signs.backlogs import SECRET, entry


@pytest.mark.parametrize(
    ("text", "exits", "items", "problem"),
    [
        (f"learnings:\n{entry('a')}learnings:\n{entry('a', title='Twin')}", 0, ["a", "a~2"], "learnings"),
        (f"learnings:\n{entry('a', solution=SECRET)}", 0, ["a"], "holds a secret"),
        (f"version: 2\nlearnings:\n{entry('a')}", 1, [], "version"),
        ("name: some other file\n", 1, [], "not a backlog"),
        ("\n", 0, [], "is empty"),
    ],
    ids=["damaged", "secret", "newer", "foreign", "empty"],
)
def test_check_reads_a_file_without_a_database(installation, text, exits, items, problem):
    (installation.folder / "file").write_text(text)
    report = installation.json("check", "file", exits=exits)
    assert [item["id"] for item in report["items"]] == items
    assert problem in report["problems"][0]["message"]
    assert SECRET not in json.dumps(report)
    assert not installation.home.exists()
    assert problem in installation.run("check", "--strict", "file", exits=1).stdout


def test_failures_are_one_line_and_wrong_usage_is_exit_2(installation):
    assert installation.run("sync", "typo", exits=1).stderr == "Error: There is no repository called typo.\n"
    installation.run("signs", "approve", exits=2)
    assert (
        "SIGNBOOK_MAX_FILE_MB must be"
        in installation.run("sync", exits=1, SIGNBOOK_MAX_FILE_MB="lots").stderr
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in installation.run("serve", "--port", taken.getsockname()[1], exits=1).stderr
    assert (installation.home / "secret.key").stat().st_mode & 0o077 == 0
