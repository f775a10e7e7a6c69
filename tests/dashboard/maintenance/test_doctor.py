from django.utils import timezone

from core.accounts.encryption import seal
from core.jobs.sweeping import sweep
from core.repos.models import Repository
from dashboard.maintenance.doctor import examine


def findings(status):
    return {finding.check: finding.message for finding in examine() if finding.status == status}


def test_a_sound_installation_has_nothing_to_mend(member):
    member("admin")
    sweep()
    assert findings("failing") == {}
    assert set(findings("warning")) <= {"data folder"}  # This machine may be short of space.


def test_each_fault_is_named(db, settings, monkeypatch):
    Repository.objects.create(
        name="app", sealed_ssh_key=seal("key"), failing_since=timezone.now(), sync_error="It is gone."
    )
    settings.ENCRYPTION_KEYS = ["another"]
    monkeypatch.setenv("PATH", "")
    failing = findings("failing")
    assert "Install git" in failing["git"]
    assert "repository app: ssh key" in failing["credentials"]
    assert failing["repositories"] == "app: It is gone."
    assert {"background work", "admin"} <= set(findings("warning"))


def test_a_damaged_database_is_a_finding_and_exit_1(installation):
    installation.env.pop("SIGNBOOK_DATABASE_URL", None)
    installation.home.mkdir()
    (installation.home / "signbook.sqlite3").write_text("Not a database. " * 100)
    last = installation.json("doctor", exits=1)[-1]
    assert last == {"check": "database", "status": "failing", "message": "file is not a database"}
