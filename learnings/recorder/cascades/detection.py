"""Notices that one failure keeps coming back within a run, and that it has stopped."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from core.prepared import Prepared
from learnings.recorder.models import (
    UNRESOLVED,
    Cascade,
    CascadeAction,
    Epic,
    Pattern,
    Record,
    Recorder,
    RunKind,
)


class CascadeRun(NamedTuple):
    """The epic, session or span of time in which a record's failure may have repeated."""

    kind: RunKind
    name: str
    similar: QuerySet[Record]
    """Its unresolved failures of the record's pattern, those in a cleared cascade included."""


@dataclass(frozen=True)
class CascadeCheck:
    failures_in_window: int
    threshold: int
    action: str
    """The repository's action during a cascade, else `continue`."""
    cascade: Cascade | None = None
    opened: bool = False
    """True only for the failure that started the cascade."""


def check(record: Record, recorder: Recorder, *, may_open: bool = True) -> CascadeCheck:
    """Counts the unresolved failures like `record` in its run. The caller holds the repository's lock."""
    run = None
    if record.session and not record.epic:  # The commonest case has a query that is compiled once.
        counts = _without_cleared(dict(_tally_in_session.rows(record.pattern_id, record.session)))
    else:
        run = _run_of(record, recorder)
        counts = _tally(run, record.pattern)
    failures, cascade_id = sum(counts.values()), max(filter(None, counts), default=None)
    is_cascade = failures >= recorder.threshold and is_watched(record, recorder)
    if not (is_cascade and (cascade_id or may_open)):
        return CascadeCheck(failures, recorder.threshold, "continue")
    kind, name, similar = run or _run_of(record, recorder)
    if cascade_id:
        (cascade,) = _cascade.objects(cascade_id)
    else:
        cascade = Cascade(repository=record.repository, run_kind=kind, run=name, opened_at=timezone.now())
        cascade.pattern = record.pattern
        cascade.save()
    cascade.repository, cascade.pattern = record.repository, record.pattern
    if may_open:
        similar.filter(cascade=None).update(cascade=cascade)
    return CascadeCheck(failures, recorder.threshold, recorder.action, cascade, opened=not cascade_id)


def follow_resolution(record: Record) -> None:
    """One fix clears the cascade and resolves its other failures, for as long as any such fix stands."""
    if not record.cascade_id:
        return
    records = Record.objects.filter(cascade=record.cascade_id)
    if not record.fixed_at:
        records.filter(resolved_by=record.record_id).update(fixed_at=None, resolved_by="")
    records = records.filter(pattern=record.pattern_id)
    if fix := records.filter(fixed_at__isnull=False, resolved_by="").order_by("fixed_at", "pk").first():
        clear(Cascade.objects.filter(pk=record.cascade_id), f"Resolved in {fix.record_id}")
        records.filter(fixed_at=None).update(
            fixed_at=Greatest("created_at", Value(fix.fixed_at)),
            resolved_by=fix.record_id,
            retried=fix.retried,
        )
        record.refresh_from_db(fields=["fixed_at", "resolved_by", "retried"])


def follow_move(pattern: Pattern) -> None:
    """Call it when records have moved into `pattern`. Their cascades come along, one for each run."""
    recorder = Recorder.objects.get(repository=pattern.repository_id)
    for cascade in Cascade.objects.filter(pk__in=pattern.records.values("cascade")).exclude(pattern=pattern):
        _divide(cascade, recorder.threshold)
    if pattern.muted:
        clear(pattern.cascades.all(), "Its pattern is muted")
    for cascade in _keep_one_per_run(pattern):
        newest = cascade.records.filter(pattern=pattern).order_by("created_at").last()
        if newest and cascade.run_kind != RunKind.SESSIONS:
            _run_of(newest, recorder).similar.filter(cascade=None).update(cascade=cascade)


def dissolve_scattered(pattern: Pattern, how: str) -> None:
    """Ends the open cascades that a split has left with too few records in any one pattern."""
    for cascade in Cascade.objects.filter(pk__in=pattern.records.values("cascade"), cleared_at=None):
        if cascade.records.exclude(pattern=pattern).exists():
            cascade.records.update(cascade=None)  # They are unresolved, and count towards the next.
            clear(Cascade.objects.filter(pk=cascade.pk), how)


def clear(cascades: QuerySet[Cascade], how: str) -> int:
    return cascades.filter(cleared_at=None).update(cleared_at=timezone.now(), cleared_how=how)


def is_watched(record: Record, recorder: Recorder) -> bool:
    """Whether failures like this one can make a cascade at all."""
    # Nothing shows that two failures without any text are alike.
    says_something = bool(record.line or record.context.get("file"))
    is_exempt = record.red_check or record.pattern.muted
    return says_something and not is_exempt and recorder.action != CascadeAction.OFF


def _divide(cascade: Cascade, threshold: int) -> None:
    """Each pattern with enough of an open cascade's records gets a cascade. If none has, they stay in it."""
    sizes = Counter(dict(cascade.records.values_list("pattern").annotate(Count("pk")).order_by("pattern")))
    enough = [] if cascade.cleared_at else [pattern for pattern, size in sizes.items() if size >= threshold]
    if cascade.pattern_id not in (enough or sizes):
        cascade.pattern_id = sizes.most_common(1)[0][0]
        cascade.save(update_fields=["pattern"])
    if not enough:
        return
    cascade.records.exclude(pattern__in=enough).update(cascade=None)
    same = {name: getattr(cascade, name) for name in ("repository_id", "run_kind", "run", "opened_at")}
    for pattern in set(enough) - {cascade.pattern_id}:
        cascade.records.filter(pattern=pattern).update(
            cascade=Cascade.objects.create(pattern_id=pattern, **same)
        )


def _keep_one_per_run(pattern: Pattern) -> list[Cascade]:
    """Merges the pattern's open cascades of each run into the oldest, and returns those."""
    oldest: dict[tuple[str, str], Cascade] = {}
    for cascade in pattern.cascades.filter(cleared_at=None).order_by("opened_at", "pk"):
        if (first := oldest.setdefault((cascade.run_kind, cascade.run), cascade)) != cascade:
            cascade.records.update(cascade=first)
            Cascade.objects.filter(Q(pk=cascade.pk) | Q(merged_into=cascade)).update(
                merged_into=first, cleared_at=timezone.now(), cleared_how="Merged"
            )
    return list(oldest.values())


def _tally(run: CascadeRun, pattern: Pattern) -> dict[int | None, int]:
    """The number of the run's failures in each open cascade, and in none. Each count reads only an index."""
    cascades = pattern.cascades.filter(cleared_at=None, run__in=[run.name, ""])
    counts = run.similar.values_list("cascade").annotate(Count("pk"))
    return dict(counts.filter(cascade=None).union(counts.filter(cascade__in=cascades), all=True))


def _without_cleared(counts: dict[int | None, int]) -> dict[int | None, int]:
    return {pk: count for pk, count in counts.items() if pk is None or not _cascade.objects(pk)[0].cleared_at}


@Prepared
def _cascade(pk: int) -> QuerySet[Cascade]:
    return Cascade.objects.filter(pk=pk)


@Prepared
def _tally_in_session(pattern: int, session: str) -> QuerySet[Record, tuple[Any, ...]]:
    return _unresolved(pattern, epic="").filter(session=session).values_list("cascade").annotate(Count("pk"))


def _unresolved(pattern: int, epic: str) -> QuerySet[Record]:
    return Record.objects.filter(UNRESOLVED, pattern=pattern, epic=epic)


def _run_of(record: Record, recorder: Recorder) -> CascadeRun:
    similar = _unresolved(record.pattern_id, record.epic)
    if record.epic:
        return CascadeRun(
            RunKind.EPIC, record.epic, similar.filter(_last_stories(record, recorder.window_stories))
        )
    similar = similar.filter(session=record.session)
    if record.session:
        return CascadeRun(RunKind.SESSION, record.session, similar)
    since = record.created_at - timedelta(minutes=recorder.window_minutes)
    return CascadeRun(RunKind.TIME, "", similar.filter(created_at__gte=since))


def _last_stories(record: Record, size: int) -> Q:
    """Selects the records of the `size` stories around this record's."""
    in_epic = Record.objects.filter(repository=record.repository_id, epic=record.epic).exclude(story="")
    failing = in_epic.values_list("story").annotate(first=Min("created_at"), last=Max("created_at"))
    began = {story: first for story, first, _ in failing.order_by("last")}
    if len(began) <= 1:
        return Q()
    current = record.story or list(began)[-1]
    positions = _positions(record, current, list(began))
    end = min(max(positions[story] for story in began if story in positions), positions[current] + size - 1)
    window = [story for story in began if story in positions and end - size < positions[story] <= end]
    if len(window) == len(began):
        return Q()
    return Q(story__in=window) | Q(story="", created_at__gte=min(began[story] for story in window))


def _positions(record: Record, current: str, by_last_failure: list[str]) -> dict[str, int]:
    """The stories' order. Those that went well leave no record, so a queue or numbers are preferred."""
    queues = Epic.objects.filter(repository=record.repository_id, epic_id=record.epic)
    queue = queues.values_list("stories", flat=True).first() or []
    if current in queue:
        return {story: position for position, story in enumerate(queue)}
    numbered = re.compile(rf"{re.escape(record.epic)}[-.](\d{{1,9}})\b")
    numbers = {story: int(match[1]) for story in by_last_failure if (match := numbered.match(story))}
    return (
        numbers if current in numbers else {story: position for position, story in enumerate(by_last_failure)}
    )
