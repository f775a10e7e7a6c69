"""The hourly clean-up: deletes old jobs, and shortens old errors if KEEP_ERRORS_DAYS is set."""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import F, Model, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from core.batching import batched
from core.jobs.kinds import Progress, job_kind
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue
from core.jobs.sweeping import take_turn
from core.repos.models import Delivery, Repository
from learnings.agents.models import Failure
from learnings.recorder.models import Record
from learnings.recorder.records.storage import locked

EVERY = timedelta(hours=1)
# The most finished jobs to keep of one kind, key and state. A scheduled sync adds 288 a day.
MOST_JOBS_ALIKE = 100
# Each batch is a transaction of its own, so that SQLite's other writers get their turn.
BATCH = 500


def enqueue_clean_up() -> None:
    if take_turn(clean_up.name, every=EVERY):
        enqueue(clean_up, key=clean_up.name)


@job_kind("clean up", attempts=1)
def clean_up(progress: Progress) -> None:
    now = timezone.now()
    progress("Removing old jobs")
    _remove_old_jobs(before=now - timedelta(days=settings.KEEP_JOBS_DAYS))
    SessionStore.clear_expired()
    if settings.KEEP_ERRORS_DAYS:
        progress("Trimming old errors")
        before = now - timedelta(days=settings.KEEP_ERRORS_DAYS)
        _trim_session_failures(before)
        for repository in Repository.objects.all():
            _trim_records(repository, before)


def _remove_old_jobs(before: datetime) -> None:
    finished = Job.objects.filter(state__in=[State.DONE, State.FAILED])
    _delete(finished.filter(finished_at__lt=before))
    place = Window(RowNumber(), partition_by=[F("kind"), F("key"), F("state")], order_by=F("pk").desc())
    _delete(finished.annotate(place=place).filter(place__gt=MOST_JOBS_ALIKE))
    _delete(Delivery.objects.filter(commit="", created_at__lt=before))


def _delete(rows: QuerySet[Model]) -> None:
    for batch in batched(rows.values_list("pk", flat=True), BATCH):
        rows.model._base_manager.filter(pk__in=batch).delete()


def _trim_session_failures(before: datetime) -> None:
    """Empties old failures' errors, except where a sign can be drafted from one: that is its evidence."""
    whole = Failure.objects.filter(session__ended_at__lt=before, teaches=False).exclude(error="")
    while batch := list(whole.values_list("pk", flat=True)[:BATCH]):
        Failure.objects.filter(pk__in=batch).update(error="")


def _trim_records(repository: Repository, before: datetime) -> None:
    """Cuts old records' errors to their key line, unless the repository's files have them or will."""
    whole = repository.records.filter(created_at__lt=before, sightings=None).exclude(
        failure__has_key="trimmed"
    )
    while whole.exists():
        with locked(repository) as recorder:
            if recorder.publish:
                return
            records = list(whole[:BATCH])
            for record in records:
                record.context.pop("stack_trace", None)
                if "error" in record.context:
                    record.context["error"] = record.line
                record.failure["trimmed"] = True
            Record.objects.bulk_update(records, ["failure"])
