"""`signbook doctor`: checks an installation. It migrates nothing, and contacts no repository."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.core import checks
from django.db import DatabaseError, connection
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.encryption import unreadable_credentials
from core.accounts.members.services import admins
from core.alerts.channels import failing_channels
from core.errors import Refused
from core.home import require_writable
from core.jobs.models import Job, State
from core.jobs.sweeping import pulse
from core.repos.models import Repository
from core.repos.queries import health_of, with_problem_count
from core.text.hidden import one_line
from core.text.limits import MEGABYTE
from core.text.wording import count
from dashboard.maintenance import schema

# The first git that both takes credentials from the environment and can ignore the account's own settings.
OLDEST_GIT = (2, 32)
LITTLE_SPACE = 500 * MEGABYTE

StatusAndMessage = tuple[Literal["ok", "warning", "failing"], str]
Check = Callable[[], StatusAndMessage]


@dataclass(frozen=True)
class CheckResult:
    check: str
    status: str
    message: str


def examine() -> Iterator[CheckResult]:
    surroundings = {"git": _git, "data folder": _data_folder, "Redis": _redis, "settings": _settings}
    yield from _run(surroundings)
    (database,) = _run({"database": _database})
    yield database
    if database.status == "ok":
        yield from _run(
            {
                "background work": _background_work,
                "jobs": _failed_jobs,
                "credentials": _credentials,
                "repositories": _repositories,
                "alerts": _alerts,
                "admin": _admin,
            }
        )


def _run(named_checks: dict[str, Check]) -> Iterator[CheckResult]:
    for name, check in named_checks.items():
        try:
            yield CheckResult(name, *check())
        except (Refused, DatabaseError, OSError, subprocess.SubprocessError) as error:
            yield CheckResult(name, "failing", one_line(str(error)))


def _git() -> StatusAndMessage:
    if not shutil.which("git"):
        return "failing", "The git program was not found. Install git, and put it on the PATH."
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, timeout=10).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        return "failing", f"This is {said}. Install {'.'.join(map(str, OLDEST_GIT))} or later."
    return "ok", said


def _data_folder() -> StatusAndMessage:
    folder = Path(settings.DATA_FOLDER)
    require_writable(folder)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"Is there room?")
    free = shutil.disk_usage(folder).free
    if free < LITTLE_SPACE:
        return "warning", f"{folder} has only {free // MEGABYTE} MB free."
    if folder.stat().st_mode & 0o077:
        return "warning", f"Other users of this machine can enter {folder}. Run chmod 700 on it."
    return "ok", f"{folder}, with {free / 1024 / MEGABYTE:,.1f} GB free"


def _redis() -> StatusAndMessage:
    if not settings.REDIS_URL:
        return "ok", "Not used"
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return "failing", f"SIGNBOOK_REDIS_URL does not answer: {error}"
    return "ok", "It answers"


def _settings() -> StatusAndMessage:
    if settings.DEBUG:
        return "warning", "SIGNBOOK_DEBUG is on, so error pages show the settings. Turn it off."
    if not settings.PUBLIC_URL:
        return (
            "warning" if settings.REDIS_URL else "ok",
            "SIGNBOOK_PUBLIC_URL is not set, so links are local.",
        )
    if not settings.PUBLIC_URL.startswith("https:"):
        return "warning", "SIGNBOOK_PUBLIC_URL is not https, so passwords and tokens travel in the clear."
    complaints = checks.run_checks(tags=["security"], include_deployment_checks=True)
    if unsilenced := [complaint.msg for complaint in complaints if not complaint.is_silenced()]:
        return "warning", " ".join(unsilenced)
    return "ok", f"Served at {settings.PUBLIC_URL}"


def _database() -> StatusAndMessage:
    name, applied = connection.settings_dict["NAME"], schema.applied_migrations()
    schema.require_not_newer(applied, f"The database {name}")
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            return "failing", f"{name} is damaged ({one_line(verdict)}). Restore a backup."
    if not applied:
        return "warning", f"{name} is empty. Its tables are made when Signbook first starts."
    if pending := schema.known_migrations() - applied:
        return "warning", f"{name} lacks {count(len(pending), 'migration')}. The next start upgrades it."
    return "ok", f"{connection.display_name}, {name}, up to date"


def _background_work() -> StatusAndMessage:
    work = pulse()
    if work.faults:
        # Commands work without a server, so a stopped one is a fault only when scaled out.
        return "failing" if settings.REDIS_URL else "warning", " ".join(work.faults)
    return "ok", f"{work.running} running, {work.due} due"


def _failed_jobs() -> StatusAndMessage:
    failed = Job.objects.filter(state=State.FAILED, finished_at__gt=timezone.now() - timedelta(days=1))
    if latest := failed.first():
        return "warning", f"{count(failed.count(), 'job')} failed in the last day. {latest}: {latest.error}"
    return "ok", "None failed in the last day"


def _credentials() -> StatusAndMessage:
    if unreadable := unreadable_credentials():
        return "failing", f"Encrypted with another key, so enter them again: {'; '.join(unreadable)}"
    return "ok", "All can be decrypted"


def _repositories() -> StatusAndMessage:
    health = {one: health_of(one) for one in with_problem_count(Repository.objects.all())}
    if causes := [f"{one}: {state.cause}" for one, state in health.items() if state.cause]:
        return "failing", " ".join(causes)
    return "ok", f"{Repository.objects.count()} connected, none failing"


def _alerts() -> StatusAndMessage:
    if failing := failing_channels(by=COMMAND_LINE):
        return "warning", " ".join(f"The channel {one} is failing. {one.last_error}" for one in failing)
    return "ok", "No channel is failing"


def _admin() -> StatusAndMessage:
    if admins().filter(is_active=True).exists():
        return "ok", "There is one"
    return "warning", "There is no active admin. On a new installation, the server prints a link to make one."
