"""Notices that one failure keeps coming back within a run, and that it has stopped."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Exists, Q, QuerySet, Subquery, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from core.prepared import Prepared
from learnings.recorder.cascades.counts import add_failures, count_in_run, forget_counts
from learnings.recorder.cascades.runs import CascadeRun, run_of
from learnings.recorder.models import UNRESOLVED, Cascade, CascadeAction, Pattern, Record, Recorder, RunKind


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
    run = run_of(record, recorder)
    outside, counts = _tally(record, run)
    failures, cascade = outside + sum(counts.values()), next(filter(counts.get, counts), None)
    is_cascade = failures >= recorder.threshold and is_watched(record, recorder)
    if not (is_cascade and (cascade or may_open)):
        return CascadeCheck(failures, recorder.threshold, "continue")
    opened = cascade is None
    cascade = cascade or Cascade(run_kind=run.kind, run=run.name, opened_at=timezone.now())
    cascade.repository, cascade.pattern = record.repository, record.pattern
    if opened:
        cascade.save()
    if may_open:
        add_failures(cascade, run)
    return CascadeCheck(failures, recorder.threshold, recorder.action, cascade, opened)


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
            run_of(newest, recorder).failures.filter(cascade=None).update(cascade=cascade)
    forget_counts(Cascade.objects.filter(repository=pattern.repository_id))


def move_to_session(record: Record, session: str) -> None:
    """A session's cascade goes along with the last of its records."""
    Record.objects.filter(pk=record.pk).update(session=session)
    cascade = Cascade.objects.filter(records=record)
    cascade.filter(run_kind=RunKind.SESSION).exclude(records__session=record.session).update(run=session)
    forget_counts(cascade)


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


def _tally(record: Record, run: CascadeRun) -> tuple[int, dict[Cascade, int]]:
    """The number of the run's failures in no cascade, and in each open one."""
    if run.kind == RunKind.SESSION:  # The commonest case has a query that is compiled once.
        ((outside, has_cascade),) = _survey_of_session.rows(record.pattern_id, run.name)
    else:
        outside, has_cascade = _survey(record.pattern_id, run.name, run.failures).get()
    cascades = _open_cascades.objects(record.pattern_id, run.name) if has_cascade else []
    return outside or 0, {cascade: count_in_run(cascade, run) for cascade in cascades}


def _survey(pattern: int, run: str, failures: QuerySet[Record]) -> QuerySet[Pattern, tuple[int | None, bool]]:
    """How many of the failures are in no cascade, and whether the run has an open one."""
    outside = failures.filter(cascade=None).values("pattern").annotate(count=Count("pk")).values("count")
    has_cascade = Exists(_open_cascades.queryset(pattern, run))
    return Pattern.objects.filter(pk=pattern).values_list(Subquery(outside), has_cascade)


@Prepared
def _survey_of_session(pattern: int, session: str) -> QuerySet[Pattern, tuple[int | None, bool]]:
    failures = Record.objects.filter(UNRESOLVED, pattern=pattern, epic="", session=session)
    return _survey(pattern, session, failures)


@Prepared
def _open_cascades(pattern: int, run: str) -> QuerySet[Cascade]:
    """The newest first. One that several sessions share names no run."""
    return Cascade.objects.filter(Q(run=run) | Q(run=""), pattern=pattern, cleared_at=None).order_by("-pk")
