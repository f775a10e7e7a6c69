"""The same failure in several sessions at once. It is one cascade, and so one alert, for all of them."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from learnings.agents.live.same_failure import subject_of
from learnings.recorder.cascades import detection
from learnings.recorder.cascades.counts import forget_counts
from learnings.recorder.models import MAY_CASCADE, Cascade, Record, Recorder, RunKind

AT_ONCE = timedelta(minutes=10)
RECORDS_COMPARED = 200


@dataclass(frozen=True)
class SharedCascade:
    cascade: Cascade
    sessions: int


def join_shared_cascade(record: Record, recorder: Recorder) -> SharedCascade | None:
    """Opens or joins one if enough sessions have just had this failure. Hold the repository's lock."""
    if not detection.is_watched(record, recorder):
        return None
    recent = record.pattern.records.filter(MAY_CASCADE, created_at__gte=timezone.now() - AT_ONCE)
    same = alike(record, recent.exclude(session=""), vague=record.vague)
    sessions = len({one.session for one in same})
    if sessions < recorder.threshold:
        return None
    own = record.pattern.cascades.filter(run_kind=RunKind.SESSIONS, cleared_at=None)
    _clear_quiet(own)
    cascade = own.first() or own.create(
        repository=record.repository,
        pattern=record.pattern,
        run_kind=RunKind.SESSIONS,
        opened_at=timezone.now(),
    )
    Record.objects.filter(pk__in=[one.pk for one in same], cascade=None).update(cascade=cascade)
    forget_counts(own)
    return SharedCascade(cascade, sessions)


def alike(record: Record, among: QuerySet[Record], *, vague: bool = False) -> list[Record]:
    """The newest of `among` that are about the same file or program as `record`, where that matters."""

    def about(one: Record) -> str | None:
        command = one.context.get("command") or one.context.get("file", "")
        return subject_of(command, one.context.get("error", ""), vague=vague)

    newest = among.order_by("-created_at").only("session", "failure", "pattern")[:RECORDS_COMPARED]
    ours = about(record)
    return [one for one in newest if ours is None or about(one) == ours]


def clear_quiet_cascades() -> None:
    _clear_quiet(Cascade.objects.filter(run_kind=RunKind.SESSIONS, cleared_at=None))


def _clear_quiet(cascades: QuerySet[Cascade]) -> None:
    since = timezone.now() - AT_ONCE
    recent = Record.objects.filter(cascade=OuterRef("pk"), created_at__gte=since)
    # Read first: an UPDATE at every sweep would take SQLite's one write lock.
    if quiet := list(cascades.filter(~Exists(recent), opened_at__lt=since).values_list("pk", flat=True)):
        detection.clear(Cascade.objects.filter(pk__in=quiet), "It stopped by itself")
