"""Notes what a sync or an import touched, and later works out which weeks that affects."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from typing import Any

from django.db.models import DateField, QuerySet
from django.db.models.functions import Cast
from django.dispatch import receiver
from django.utils import timezone

from claudestep.models import Operation, Project, PullRequest
from claudestep.signals import ledger_saved
from core.batching import KEYS_PER_QUERY, batched
from dashboard.rollups.finishes import TIMES
from dashboard.rollups.models import Change, FinishSum, SpendSum
from dashboard.rollups.periods import DAY, monday_of
from learnings.agents.models import Charge
from learnings.agents.signals import charges_changed


@receiver(ledger_saved)
def note_ledger(project: Project, pulls: list[PullRequest], operations: list[Operation], **_: Any) -> None:
    moments = [getattr(pull, time) for pull in pulls for time in TIMES] + [
        one.created_at for one in operations
    ]
    touched = {
        "projects": [project.pk],
        "days": [day.isoformat() for day in _days(moments)],
        "pulls": list({pull.pk for pull in pulls} | {one.pull_request_id for one in operations}),
        "tasks": list({pull.task_id for pull in pulls} - {None}),
        "runs": list({str(one.run_id) for one in operations}),
    }
    Change.objects.create(repository_id=project.repository_id, touched=touched)


@receiver(charges_changed)
def note_charges(repository_id: int, days: Collection[date], **_: Any) -> None:
    Change.objects.create(repository_id=repository_id, touched={"days": [day.isoformat() for day in days]})


def touched(changes: Sequence[Change], kind: str) -> set[Any]:
    return {key for change in changes for key in change.touched.get(kind, ())}


def affected_weeks(repository_id: int, changes: Sequence[Change]) -> set[date]:
    """A pull request's state colours its operations, its task's other attempts, and its sessions."""
    days = set(map(date.fromisoformat, touched(changes, "days")))
    tasks, numbers = touched(changes, "tasks"), set()
    for pulls in batched(touched(changes, "pulls"), KEYS_PER_QUERY):
        days |= _days(Operation.objects.filter(pull_request__in=pulls).values_list("created_at", flat=True))
        for number, task, *times in PullRequest.objects.filter(pk__in=pulls).values_list(
            "number", "task", *TIMES
        ):
            days |= _days(times)
            numbers.add(number)
            tasks.add(task)
    for batch in batched(tasks - {None}, KEYS_PER_QUERY):
        for times in PullRequest.objects.filter(task__in=batch).values_list(*TIMES):
            days |= _days(times)
    for column, keys in (("pull_request", numbers), ("run_id", touched(changes, "runs"))):
        for batch in batched(keys, KEYS_PER_QUERY):
            charges = Charge.objects.filter(
                session__repository=repository_id, **{f"session__{column}__in": batch}
            )
            days.update(charges.values_list("day", flat=True))
    return set(map(monday_of, days))


def all_weeks(repository_id: int) -> set[date]:
    """Those that have anything in them, and those that once had."""
    pulls = PullRequest.objects.filter(project__repository=repository_id)
    operations = Operation.objects.filter(pull_request__project__repository=repository_id)
    in_utc = _utc_days(operations, "created_at").union(*(_utc_days(pulls, time) for time in TIMES))
    days = {day + DAY * offset for day in in_utc for offset in (-1, 0, 1)}
    days.update(Charge.objects.filter(repository=repository_id).values_list("day", flat=True).distinct())
    for sums in (SpendSum, FinishSum):
        days.update(
            sums.objects.filter(facet="total", days=7, repository=repository_id).values_list("day", flat=True)
        )
    return set(map(monday_of, days))


def _utc_days(rows: QuerySet[Any], column: str) -> set[date]:
    """SQLite would convert to a time zone in Python, row by row."""
    return set(rows.order_by().values_list(Cast(column, DateField()), flat=True).distinct()) - {None}


def _days(moments: Iterable[datetime | None]) -> set[date]:
    zone = timezone.get_default_timezone()
    return {moment.astimezone(zone).date() for moment in moments if moment}
