import shutil
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.jobs.models import Job
from core.jobs.sweeping import sweep
from core.repos.git import mirror
from core.repos.models import DEFAULT_BRANCH, Repository
from core.repos.remotes import mirror_folder
from core.repos.services import remove_repository
from core.repos.sources import SOURCES, FileReport, Source
from core.repos.sync.services import sync_now
from core.text import limits
from tests.support.git import Remote, git, write_files
from tests.support.jobs import run_jobs


@pytest.fixture
def readings(monkeypatch):
    """What a source of *.txt on the default branch and on `notes` is handed, call by call."""
    calls = []

    def read(changes):
        calls.append((changes.branch, dict(changes.changed), list(changes.gone)))
        return dict.fromkeys(changes.changed, FileReport("text"))

    source = Source(
        "text",
        lambda path: path.endswith(".txt"),
        read,
        lambda repository: [DEFAULT_BRANCH, "notes"],
        parse=lambda path, data: data,
    )
    monkeypatch.setitem(SOURCES, "text", source)
    return calls


def test_a_source_gets_only_what_changed(make_remote, connect, readings):
    remote = make_remote(files={"a.txt": "a", "dír/b c.txt": "b", "c.txt": "c", "code.py": "x"})
    repository = connect(remote)
    remote.push({"a.txt": "A", "c.txt": None})
    sync_now(repository)
    assert readings == [
        ("", {"a.txt": b"a", "c.txt": b"c", "dír/b c.txt": b"b"}, []),
        ("", {"a.txt": b"A"}, ["c.txt"]),
    ]
    assert repository.files.get(path="c.txt").gone_at is not None


@pytest.fixture
def git_calls(monkeypatch):
    calls, run_git = [], mirror.run_git
    monkeypatch.setattr(
        mirror, "run_git", lambda *args, **kwargs: calls.append(args[1:]) or run_git(*args, **kwargs)
    )
    return calls


def test_an_unchanged_repository_costs_one_git_call(remote, connect, readings, git_calls):
    repository = connect(remote)
    git_calls.clear()
    sync_now(repository)
    assert [call[0] for call in git_calls] == ["ls-remote"]


def test_only_wanted_files_are_downloaded_and_nothing_is_written(make_remote, connect, readings):
    remote = make_remote(files={"a.txt": "a", "large.bin": "x" * 1000})
    git(remote.path, "config", "--remove-section", "uploadpack")
    head, repository = remote.head(), connect(remote)
    missing = git(mirror_folder(repository), "rev-list", "--objects", "--missing=print", "main").decode()
    assert "?" + git(remote.path, "rev-parse", "main:large.bin").decode() in missing
    assert (remote.head(), remote.branches()) == (head, ["main"])


def test_a_vanished_branch_is_a_warning_and_its_files_are_marked_gone(remote, connect, readings):
    remote.push({"n.txt": "n"}, "notes")
    repository = connect(remote)
    remote.delete_branch("notes")
    sync_now(repository)
    assert readings[-1] == ("notes", {}, ["n.txt"])
    assert "The branch notes is gone" in repository.sync_warnings[0]


def test_a_file_past_the_limit_is_named_and_the_others_still_sync(
    make_remote, connect, readings, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    repository = connect(make_remote(files={"small.txt": "s", "huge.txt": "x" * 101}))
    assert readings == [("", {"small.txt": b"s"}, [])]
    assert "SIGNBOOK_MAX_FILE_MB" in repository.files.get(path="huge.txt").problems[0]["message"]


def test_files_are_parsed_before_the_transaction_that_stores_them(remote, connect, monkeypatch):
    stored = {}

    def read(changes):
        stored.update(changes.changed)
        return {}

    outside = len(connection.atomic_blocks)
    source = Source("depth", lambda path: True, read, parse=lambda path, data: len(connection.atomic_blocks))
    monkeypatch.setitem(SOURCES, "depth", source)
    connect(remote)
    assert stored == {"README.md": outside}


def test_a_fault_in_one_source_does_not_stop_the_others(remote, connect, monkeypatch, request):
    repository = connect(remote)
    broken = Source("broken", lambda path: True, lambda changes: {}, parse=lambda path, data: 1 / 0)
    monkeypatch.setitem(SOURCES, "broken", broken)
    readings = request.getfixturevalue("readings")
    with pytest.raises(Refused, match="ZeroDivisionError"):
        sync_now(repository)
    assert len(readings) == 1


def test_an_unreachable_repository_keeps_its_data_and_recovers(make_remote, connect, readings):
    remote = make_remote(files={"a.txt": "a"})
    repository = connect(remote)
    away = remote.path.rename(remote.path.with_name("away"))
    with pytest.raises(Refused, match="There is no git repository at"):
        sync_now(repository)
    assert (bool(repository.failing_since), repository.files.get().gone_at) == (True, None)
    away.rename(remote.path)
    sync_now(repository)
    assert (repository.sync_error, repository.failing_since) == ("", None)


@pytest.mark.parametrize("damage", ["deleted", "left locked by a crash", "marker garbled"])
def test_the_mirror_is_disposable(remote, connect, readings, damage):
    repository = connect(remote)
    folder = mirror_folder(repository)
    if damage == "deleted":
        shutil.rmtree(folder)
    elif damage == "marker garbled":
        (folder / "closed").write_bytes(b"\xff\xfe\x00")
    else:
        (folder / "closed").rename(folder / "shallow.lock")
    remote.push({"a.txt": "a"})
    sync_now(repository)
    assert readings[-1][1] == {"a.txt": b"a"}


def test_a_mirror_of_the_first_release_is_replaced(remote, connect):
    """It names its remote itself. Told the address a second time, git would push twice."""
    repository = connect(remote)
    folder = mirror_folder(repository)
    git(folder, "config", "remote.origin.url", repository.url)
    (folder / "closed").write_text(repository.url)
    remote.push({"a.txt": "a"})
    sync_now(repository)
    assert repository.url not in (folder / "config").read_text()


def test_a_file_is_downloaded_once_under_whatever_name(make_remote, connect, readings, git_calls):
    remote = make_remote(files={"a.txt": "same"})
    repository = connect(remote)
    remote.push({"b.txt": "same"})
    git_calls.clear()
    sync_now(repository)
    assert readings[-1][1] == {"b.txt": b"same"}
    assert sum("fetch" in call for call in git_calls) == 1  # For the new commit.


def test_rewritten_history_is_followed(make_remote, connect, readings):
    remote = make_remote(files={"a.txt": "a"})
    remote.push({"b.txt": "b"})
    repository = connect(remote)
    with remote.checkout() as work:
        write_files(work, {"a.txt": "rewritten"})
        git(work, "commit", "--all", "--amend", "--message", "Again")
    sync_now(repository)
    assert readings[-1][1] == {"a.txt": b"rewritten"}


def test_syncs_follow_each_repositorys_own_schedule(make_remote, connect):
    due, _, _ = (
        connect(make_remote(name), sync_minutes=minutes) for name, minutes in (("a", 5), ("b", 60), ("c", 0))
    )
    Job.objects.all().delete()
    for repository in Repository.objects.all():
        Repository.objects.filter(pk=repository.pk).update(
            next_sync_at=repository.next_sync_at - timedelta(minutes=6)
        )
    sweep()
    sweep()
    assert list(Job.objects.filter(kind="sync").values_list("key", flat=True)) == [due.job_key]
    run_jobs()
    due.refresh_from_db()
    assert due.next_sync_at > timezone.now()


def test_a_clock_that_was_ahead_does_not_postpone_syncs(remote, connect):
    connect(remote)
    Repository.objects.update(next_sync_at=timezone.now() + timedelta(days=1))
    sweep()
    assert Job.objects.filter(kind="sync", state="queued").count() == 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("step", ["Asking", "Fetching", "Reading"])
def test_removing_a_repository_stops_its_sync_and_leaves_nothing(remote, connect, caplog, step):
    repository = connect(remote)
    remote.push({"CLAUDE.md": "# App\n"})

    def remove_at_step(progress):
        if progress.startswith(step) and (same := Repository.objects.first()):
            remove_repository(same, by=COMMAND_LINE)

    with pytest.raises(Refused, match="app was removed from Signbook"):
        sync_now(repository, remove_at_step)
    assert not mirror_folder(repository).exists()
    assert not Job.objects.filter(state="failed").exists()
    assert "Traceback" not in caplog.text


def test_an_empty_repository_is_connected_and_read_once_it_has_commits(tmp_path, cli, readings):
    remote = Remote(tmp_path / "empty.git")
    assert "no commits yet" in cli("repo", "add", remote.path).stderr
    remote.push({"a.txt": "a"})
    assert cli("sync").stderr == ""
    assert readings == [("", {"a.txt": b"a"}, [])]


def test_a_missing_default_branch_names_the_ones_that_exist(tmp_path, cli):
    remote = Remote(tmp_path / "app.git")
    remote.push({"a": "a"}, "develop")
    assert "It has: develop" in cli("repo", "add", remote.path, exits=1).refusal
    cli("repo", "add", remote.path, "--branch", "develop")
    git(remote.path, "branch", "--move", "develop", "trunk")
    assert "The default branch develop does not exist" in cli("sync", exits=1).refusal
    cli("repo", "set", "app", "--branch", "trunk")
    cli("sync")


def test_a_working_checkout_is_read_as_committed_and_never_pushed_into(remote, tmp_path, cli, readings):
    work = tmp_path / "work"
    git(tmp_path, "clone", remote.path, work)
    git(work, "switch", "--create", "feature")
    write_files(work, {"uncommitted.txt": "x"})
    assert "is a working checkout" in cli("repo", "add", work, "--write", "push", exits=1).refusal
    cli("repo", "add", work)
    assert [(r["default_branch"], r["write_mode"]) for r in cli.json("repo", "list")] == [("main", "branch")]
    assert readings == [("", {}, [])]
