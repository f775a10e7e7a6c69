"""The `signbook` command as a process: exit codes, messages, and what it needs to start."""

import json
import socket
import sys
from importlib.metadata import packages_distributions

import pytest

from config.cli.main import main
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


def test_a_projects_own_modules_are_never_imported(installation, remote):
    """The project has a package for every name that Signbook could import, and Celery settings of its own."""
    own = {"config", "core", "claudestep", "dashboard", "learnings"}
    # What Python loads before it runs any program is out of Signbook's reach.
    later = {"json", "secrets", "signal", "multiprocessing"}
    imported = installation.folder / "imported"
    for name in (own | later | set(packages_distributions())) - {"signbook", "_virtualenv"}:
        (installation.folder / name).mkdir()
        (installation.folder / name / "__init__.py").write_text(
            f"open({str(imported)!r}, 'a').write(__name__)"
        )
    installation.env |= {"PYTHONPATH": f".:{installation.folder}:", "CELERY_LOADER": "config.celery:Loader"}
    installation.run("hook", stdin="{}")
    with installation.serve(remote.path) as server:
        assert server.first_run_link
    assert not imported.exists(), imported.read_text()


def test_nor_does_a_python_that_signbook_starts_import_them(installation):
    for name in ("config", "core"):
        (installation.folder / f"{name}.py").write_text("raise SystemExit('the project was imported')")
    # `doctor` asks git for its version, which makes git a process that Signbook starts.
    git = installation.folder / "git"
    git.write_text(f"#!/bin/sh\n{sys.executable} -c 'import config, core.jobs' && echo git version 2.99")
    git.chmod(0o755)
    installation.env |= {"PYTHONPATH": str(installation.folder), "PATH": str(installation.folder)}
    assert installation.json("doctor")[0]["message"] == "git version 2.99"


@pytest.mark.parametrize("off", ["0", "false", "Off", ""])
def test_debugging_can_be_turned_off(monkeypatch, off):
    monkeypatch.setenv("SIGNBOOK_DEBUG", off)
    monkeypatch.setattr(sys, "argv", ["signbook", "sync"])
    monkeypatch.setattr("config.cli.main.signbook", lambda **options: 1 / 0)
    with pytest.raises(SystemExit, match="SIGNBOOK_DEBUG=1 shows where"):
        main()
    monkeypatch.setenv("SIGNBOOK_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        main()
