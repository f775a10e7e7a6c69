import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from core.accounts.encryption import seal, unseal
from core.accounts.models import AuditEvent, User
from core.errors import Refused
from core.jobs.models import Job
from core.repos.models import Repository, SignStyle
from dashboard.maintenance import archive, backup
from dashboard.maintenance.restore import restore_backup
from learnings.signs.guards.models import Guard
from learnings.signs.models import Sign

OLD_KEY, NEW_KEY = "the first installation's key", "the second installation's key"


def back_up(file, *, with_keys=False, progress=lambda step: None):
    return backup.back_up(file, with_keys=with_keys, progress=progress)


def restore(file, *, overwrite=True):
    return restore_backup(file, overwrite=overwrite, progress=lambda step: None)


def every_row():
    models = set(apps.get_models(include_auto_created=True)) - {Session}
    return {model: list(model._base_manager.order_by("pk").values()) for model in models}


def rewrite(file, change):
    with zipfile.ZipFile(file) as source:
        members = {name: source.read(name).decode() for name in source.namelist()}
    members["manifest.json"] = json.loads(members["manifest.json"])
    change(members)
    with zipfile.ZipFile(file, "w") as target:
        for name, content in members.items():
            target.writestr(name, content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def file(own_folder):
    return own_folder / "saved"


def test_every_row_of_every_model_comes_back(file, load_demo):
    load_demo()
    assert Guard.objects.filter(sign__hits__isnull=False).exists()
    assert Sign.objects.exclude(old_text="").exists()
    assert Sign.objects.filter(repository__sign_style=SignStyle.LINE, status="applied").exists()
    before = every_row()
    back_up(file)
    Repository.objects.first().delete()
    with pytest.raises(Refused, match="already holds data"):
        restore(file, overwrite=False)
    restored = restore(file)
    assert AuditEvent.objects.filter(action="backup restored").delete()[0] == 1
    assert every_row() == before
    assert Repository.objects.create(name="next").pk > max(row["id"] for row in before[Repository])
    assert file.stat().st_mode & 0o077 == 0
    assert (restored.replaced_copy is not None) == (connection.vendor == "sqlite")


def test_a_backup_neither_blocks_nor_sees_what_is_written_meanwhile(file, client_as):
    client = client_as("viewer")

    def add_member(name):
        User.objects.create(username=name)
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        manifest = back_up(file, progress=lambda table: pool.submit(add_member, table).result())
    assert (manifest.tables["accounts_user"].rows, User.objects.count()) == (1, 1 + len(manifest.tables))
    with zipfile.ZipFile(file) as saved:
        assert not any(client.session.session_key.encode() in saved.read(name) for name in saved.namelist())


@pytest.mark.parametrize("with_keys", [False, True])
def test_credentials_need_the_keys(file, settings, with_keys):
    settings.ENCRYPTION_KEYS = [OLD_KEY]
    Repository.objects.create(name="app", sealed_token=seal("hunter2"))
    back_up(file, with_keys=with_keys)
    with zipfile.ZipFile(file) as saved:
        assert (OLD_KEY in saved.read("manifest.json").decode()) == with_keys
    settings.ENCRYPTION_KEYS = [NEW_KEY]
    assert restore(file).unreadable_credentials == ([] if with_keys else ["repository app: token"])
    if with_keys:
        assert unseal(Repository.objects.get().sealed_token) == "hunter2"
        assert settings.SECRET_KEY_FILE.read_text().strip() == settings.SECRET_KEY


def test_an_older_versions_backup_is_upgraded(file, install_next_release):
    Job.objects.create(kind="sync", key="k", attempts_left=1, run_at=timezone.now())
    assert "attempts" not in back_up(file).tables["jobs_job"].columns
    install_next_release()
    restore(file, overwrite=False)
    assert [(job.key, job.attempts) for job in Job.objects.raw("SELECT * FROM jobs_job")] == [("k", 4)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved["manifest.json"].update(format=archive.FORMAT + 1), "a newer Signbook"),
        (lambda saved: saved["manifest.json"]["migrations"].append(["jobs", "9999_x"]), "jobs.9999_x"),
        (lambda saved: saved.pop("manifest.json"), "not a Signbook backup"),
        (
            lambda saved: saved.update({"tables/repos_repository.jsonl": ""}),
            "repos_repository .it has 0 of 1",
        ),
    ],
    ids=["format", "migration", "foreign", "rows"],
)
def test_a_backup_that_cannot_be_restored_changes_nothing(file, change, message):
    Repository.objects.create(name="app")
    back_up(file)
    rewrite(file, change)
    User.objects.create(username="since")
    before = every_row()
    with pytest.raises(Refused, match=message):
        restore(file)
    assert every_row() == before


def test_a_backup_replaces_only_a_backup_and_only_when_it_is_whole(file):
    file.write_text("My notes")
    with pytest.raises(Refused, match="is not a backup"):
        back_up(file)
    file.unlink()
    back_up(file)
    whole = file.read_bytes()

    def fill_the_disk(table):
        raise OSError(28, "No space left on device")

    with pytest.raises(Refused, match="No space left"):
        back_up(file, progress=fill_the_disk)
    assert (file.read_bytes(), list(file.parent.glob("*.partial"))) == (whole, [])
    file.write_bytes(whole[:-100])
    with pytest.raises(Refused, match="cut off"):
        restore(file)
