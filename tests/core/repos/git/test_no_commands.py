"""Nothing that an admin types, or that a repository holds, makes git run a command."""

import json

import pytest

from learnings.signs.backlog.entries import BACKLOG_PATH
from tests.learnings.signs.backlogs import backlog, entry
from tests.support.git import git

HOOKS = ["pre-receive", "post-checkout", "post-update", "pre-push", "reference-transaction", "pre-auto-gc"]
BRANCHES = ["--upload-pack={run}", "--exec={run}", "$({run})", "`{run}`", "a;{run}", "a|{run}"]


@pytest.fixture
def run(tmp_path):
    """A program that leaves a mark. The test fails if the mark is there at its end."""
    program, mark = tmp_path / "run", tmp_path / "mark"
    program.write_text(f'#!/bin/sh\necho "$@" > {mark}\n')
    program.chmod(0o755)
    yield program
    assert not mark.exists()


@pytest.fixture
def remote(make_remote):
    return make_remote(files=backlog(entry("one")))


def write_one_sign(cli):
    cli("signs", "approve", "--repo", "app", "one")
    cli("signs", "apply", "--repo", "app")


@pytest.mark.parametrize(
    "url",
    [
        "ext::{run}",
        " ext::{run} %S",
        "fd::0",
        "--upload-pack={run}",
        "ssh://-oProxyCommand={run}/app",
        "ssh://git@-oProxyCommand={run}/app",
        "ssh://%2DoProxyCommand={escaped}/app",
        "ssh://[-oProxyCommand={escaped}]/app",
        "ssh://`{escaped}`@127.0.0.1/app",
        "~no-such-account/{run}",
        "-oProxyCommand={run}:app",
        "git@-oProxyCommand={run}:app",
        "{remote}; {run}",
        "{remote}'$({run})'",
        "file://{remote}%0A{run}",
        "file://{remote}%00{run}",
        "{remote}\n[core]\nsshCommand={run}",
    ],
)
def test_no_url_runs_a_command(api_as, remote, run, url, monkeypatch):
    # None of these may get as far as ssh, so here ssh is the marking program too.
    run.with_name("ssh").symlink_to(run)
    monkeypatch.setenv("PATH", str(run.parent), prepend=":")
    typed = url.format(run=run, remote=remote.path, escaped=str(run).replace("/", "%2F"))
    assert api_as("admin").post("/repos", {"url": typed, "name": "app"}).status_code == 422


def test_a_folder_named_like_a_command_is_only_a_folder(make_remote, connect, cli, run):
    connect(make_remote(f"a'; {run}; $({run}) '", backlog(entry("one"))), name="app")
    write_one_sign(cli)


def test_a_default_branch_named_like_an_option_or_command_is_only_a_branch(remote, connect, cli, run):
    names = [branch.format(run=run) for branch in BRANCHES]
    for name in names:
        git(remote.path, "update-ref", f"refs/heads/{name}", "main")
    connect(remote)
    cli("signs", "approve", "--repo", "app", "one")
    for name in names:
        cli("repo", "set", "app", f"--branch={name}")
    cli("repo", "set", "app", f"--branch={names[0]}")
    cli("signs", "apply", "--repo", "app")
    assert "applied" in remote.read(BACKLOG_PATH, f"refs/heads/{names[0]}")


def test_a_base_branch_from_a_projects_configuration_is_only_a_branch(remote, connect, run):
    names, files = [branch.format(run=run) for branch in BRANCHES], {}
    for number, name in enumerate(names):
        files[f"claude-chain/p{number}/spec.md"] = "- [ ] A task\n"
        files[f"claude-chain/p{number}/configuration.yml"] = f"baseBranch: {json.dumps(name)}\n"
    remote.push(files)
    for name in names:
        git(remote.path, "update-ref", f"refs/heads/{name}", "main")
    assert set(connect(remote).readings.exclude(commit="").values_list("branch", flat=True)) >= set(names)


def test_reading_a_local_path_runs_neither_its_hooks_nor_its_settings(remote, connect, run):
    for hook in HOOKS:
        remote.hook(hook, str(run))
    for key in (
        "uploadpack.packObjectsHook",
        "core.fsmonitor",
        "core.sshCommand",
        "core.alternateRefsCommand",
    ):
        git(remote.path, "config", key, str(run))
    assert connect(remote).signs.count() == 1


def test_committed_attributes_and_the_accounts_own_git_settings_run_nothing(
    remote, connect, cli, run, monkeypatch
):
    submodule = f'[submodule "a"]\npath = a\nurl = ext::{run}\nupdate = !{run}\n'
    remote.push({".gitattributes": "* filter=x diff=x merge=x\n", ".gitmodules": submodule})
    home = run.parent
    for hook in HOOKS:
        (home / hook).symlink_to(run)
    (home / ".gitconfig").write_text(
        f'[core]\nhooksPath = {home}\n[filter "x"]\nclean = {run}\nsmudge = {run}\n'
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'core.hooksPath'='{home}'")
    connect(remote)
    write_one_sign(cli)
    assert "applied" in remote.read(BACKLOG_PATH)


def test_turning_local_paths_off_stops_those_already_connected(remote, connect, cli, run, settings):
    connect(remote)
    remote.hook("pre-receive", str(run))
    settings.ALLOW_LOCAL_PATHS = False
    cli("signs", "approve", "--repo", "app", "one")
    failed = cli("signs", "apply", "--repo", "app", exits=1)
    assert "turned off" in failed.refusal + failed.output
