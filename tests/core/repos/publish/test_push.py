"""Hosts that have rules for a push."""

import shutil
import subprocess

import pytest

from core.accounts.actors import COMMAND_LINE
from core.accounts.encryption import rotate_key
from core.errors import Refused, Unavailable
from core.repos.git.addresses import parse_address
from core.repos.git.messages import explain_push, request_link_in
from core.repos.git.process import GitFailed, Remote
from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from core.repos.models import Repository
from learnings.signs.review import decisions
from tests.learnings.signs.backlogs import NOTES, Team, backlog, entry
from tests.support.git import git
from tests.support.repeating import built_once

NO_FORCE_HOOK = """read old new ref
case $old in 0000*) exit 0;; esac
git merge-base --is-ancestor $old $new 2>/dev/null || { echo 'Cannot force-push or delete' >&2; exit 1; }"""


@pytest.fixture
@built_once
def team(make_remote, connect, reviewer):
    remote = make_remote(files={"CLAUDE.md": NOTES, **backlog(entry("one"), entry("two"), entry("three"))})
    return Team(remote, connect(remote, write_mode="branch"), reviewer)


@pytest.fixture
def new_key(tmp_path):
    def generate(name="key", passphrase=""):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", tmp_path / name], check=True
        )
        return tmp_path / name

    return generate


def signature(team, key):
    """G for a good signature by this key, N for none."""
    signers = key.with_name("signers")
    signers.write_text(f"* {key.with_suffix('.pub').read_text()}")
    trust = f"gpg.ssh.allowedSignersFile={signers}"
    return git(team.remote.path, "-c", trust, "log", "-1", "--format=%G?", BRANCH).decode().strip()


@pytest.mark.parametrize("rule", ["setting", "hook"])
def test_where_force_is_refused_commits_are_added_and_the_branch_still_merges(team, rule):
    if rule == "hook":
        team.remote.hook("pre-receive", NO_FORCE_HOOK)
    else:
        git(team.remote.path, "config", "receive.denyNonFastForwards", "true")
    team.apply("one")
    team.apply("two")
    assert team.remote.log(BRANCH) == ["Apply 2 signs", "Apply 1 sign", "Change files"]
    assert team.apply().delivery is None

    team.push({"CLAUDE.md": NOTES.replace("## Signs\n", "## Signs\n\nRead these first.\n")})
    decisions.undo(team["one"], by=team.reviewer)
    team.apply("three")
    team.remote.merge(BRANCH)
    team.sync()
    assert team.statuses() == {"one": "pending", "two": "applied", "three": "applied"}
    assert "Read these first." in team.remote.read("CLAUDE.md")


def test_where_deleting_is_refused_the_last_undo_empties_the_branch(team):
    git(team.remote.path, "config", "receive.denyDeletes", "true")
    team.apply("one")
    decisions.undo(team["one"], by=team.reviewer)
    team.apply()
    assert git(team.remote.path, "diff", "main", BRANCH) == b""
    team.push({"other.txt": "x"})
    team.apply()
    assert team.remote.log(BRANCH) == ["Withdraw all changes", "Apply 1 sign", "Change files"]


@pytest.mark.parametrize("other", ["signbook", "signbook/signs/old"])
def test_a_branch_in_the_way_is_named(team, other):
    git(team.remote.path, "branch", other, "main")
    with pytest.raises(Refused, match=f"Rename or delete {other},"):
        team.apply("one")


def test_a_lock_left_on_the_host_is_not_called_a_race(team):
    team.apply("one")
    (team.remote.path / f"refs/heads/{BRANCH}.lock").touch()
    with pytest.raises(Unavailable, match="is locked in"):
        team.apply("two")


def test_nor_is_it_as_git_2_56_words_it():
    verdict = b"!\trefs/heads/main:refs/heads/main\t[remote rejected] (reference already exists)\n"
    said = b"remote: error: cannot lock ref 'refs/heads/main': Unable to create 'main.lock': File exists.\n"
    remote = Remote(parse_address("/srv/app.git"), timeout=1)
    assert "main is locked in" in str(explain_push(GitFailed(verdict, said), remote, "main"))


def test_a_git_that_cannot_sign_with_ssh_still_writes_unsigned_commits(team, tmp_path, monkeypatch):
    refuse = 'case "$*" in *gpg.format=ssh*) exit 128;; esac'
    (tmp_path / "git").write_text(f'#!/bin/sh\n{refuse}\nexec {shutil.which("git")} "$@"\n')
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    team.apply("one")
    assert "Title of one" in team.remote.read("CLAUDE.md", BRANCH)


@pytest.mark.parametrize(
    ("said", "way_out"),
    [
        ("GH013: Commits must have verified signatures.", "--signing-key FILE"),
        ("Commit message does not follow the pattern", "--commit-prefix TEXT"),
    ],
)
def test_a_refusal_names_the_setting_that_meets_the_rule(team, said, way_out):
    team.remote.hook("pre-receive", f"echo '{said}' >&2; exit 1")
    with pytest.raises(Refused, match=f"signbook repo set app {way_out}"):
        team.apply("one")


def test_a_new_key_or_prefix_reaches_the_commit_that_is_waiting(team, cli, new_key):
    team.apply("one")
    for key in (new_key("first"), new_key("second")):
        cli("repo", "set", "app", "--signing-key", key)
        team.apply()
        assert signature(team, key) == "G"
    assert team.apply().delivery is None

    cli("repo", "set", "app", "--commit-prefix", "docs: ", "--forget-signing-key")
    team.apply()
    assert team.remote.log(BRANCH) == ["docs: apply 1 sign", "Change files"]
    assert signature(team, key) == "N"


def test_the_key_is_sealed_shown_nowhere_and_outlives_a_rotation(
    team, api_as, client_as, new_key, settings, tmp_path
):
    settings.ENCRYPTION_KEYS, settings.ENCRYPTION_KEY_FILE = [], tmp_path / "encryption.key"
    key = new_key()
    reply = api_as("admin").patch("/repos/app", {"signing_key": key.read_text()})
    assert key.with_suffix(".pub").read_text().startswith(reply.json()["signing_public_key"] + " ")
    page = client_as("admin").get("/repositories/app/settings/").text
    assert key.read_text().splitlines()[3] not in f"{reply.text} {page} {Repository.objects.values().get()}"
    assert rotate_key(by=COMMAND_LINE) == 1
    team.apply("one")
    assert signature(team, key) == "G"


def test_a_key_or_prefix_that_cannot_be_used_is_refused(team, cli, new_key, tmp_path):
    (tmp_path / "empty").touch()
    locked = new_key(passphrase="a passphrase")
    for file in (locked, locked.with_suffix(".pub"), tmp_path / "empty"):
        assert "private key" in cli("repo", "set", "app", "--signing-key", file, exits=1).refusal
    assert "one line" in cli("repo", "set", "app", "--commit-prefix", "a\nb", exits=1).refusal


def test_the_link_that_the_host_prints_is_shown_while_there_is_something_to_merge(team, cli, client_as):
    link = "https://git.example.com/team/app/compare/main...signbook/signs"
    hook = team.remote.hook("post-receive", f"echo 'Create a new pull request for it:'; echo '  {link}'")
    team.approve("one")
    assert link in cli("signs", "apply", "--repo", "app").stdout
    hook.unlink()
    team.apply("two")
    assert f'href="{link}"' in client_as("viewer").get("/review/").text
    team.remote.merge(BRANCH)
    assert link not in cli("signs", "apply", "--repo", "app").stdout


@pytest.mark.parametrize(
    ("lines", "link"),
    [
        (
            ["View merge request for x:   ", "  https://h/a/-/merge_requests/3  "],
            "https://h/a/-/merge_requests/3",
        ),
        (["Moved to https://h/b.git", "Create pull request: https://h/b/new?x=1"], "https://h/b/new?x=1"),
        (["Found 2 vulnerabilities:", "https://h/a/security"], ""),
        (["Create a pull request:", "javascript:alert(1)"], ""),
        (["Create a pull request:", "https://dev:hunter22@h/a/pull/new"], ""),
    ],
)
def test_only_a_link_to_a_pull_request_is_taken(lines, link):
    assert request_link_in("".join(f"remote: {line}\n" for line in lines)) == link


def test_asked_for_pull_requests_on_another_host_it_advises_a_branch(team, cli):
    assert "--write branch" in cli("repo", "set", "app", "--write", "pull-request", exits=1).refusal
