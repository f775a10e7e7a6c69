"""Notes what a sync or an import touched, and later works out which weeks that affects."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from django.db.models import DateField, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone

from claudestep.models import Operation, Project, PullRequest
from core.batching import KEYS_PER_QUERY, batched
from core.repos.github.models import ListedPullRequest
from core.repos.models import Repository
from dashboard.rollups.facts import TIMES, operations_by_run
from dashboard.rollups.models import Change, Expense, FinishSum, SpendSum
from dashboard.rollups.periods import DAY, monday_of
from learnings.agents.models import Charge, Session


def note_project(project: Project, pulls: list[PullRequest], operations: list[Operation], **_: Any) -> None:
    moments = [getattr(pull, time) for pull in pulls for time in TIMES] + [
        one.created_at for one in operations
    ]
    touched = {
        "projects": [project.pk],
        "days": [day.isoformat() for day in _days(moments)],
        "pulls": list({pull.pk for pull in pulls} | {one.pull_request_id for one in operations}),
        "numbers": list({pull.number for pull in pulls}),
        "branches": list({pull.branch for pull in pulls}),
        "tasks": list({pull.task_id for pull in pulls} - {None}),
        "runs": list({str(one.run_id) for one in operations}),
    }
    Change.objects.create(repository_id=project.repository_id, touched=touched)


def note_charges(repository_id: int, days: Collection[date], **_: Any) -> None:
    Change.objects.create(
        repository_id=repository_id, touched={"charge_days": [day.isoformat() for day in days]}
    )


def note_listed(repository: Repository, pulls: Collection[ListedPullRequest]) -> None:
    touched = {
        "branches": list({pull.branch for pull in pulls}),
        "numbers": list({pull.number for pull in pulls}),
    }
    Change.objects.create(repository=repository, touched=touched)


def touched(changes: Sequence[Change], kind: str) -> set[Any]:
    """Returns all that the changes list under one key, such as "days" or "pulls"."""
    return {key for change in changes for key in change.touched.get(kind, ())}


def affected_weeks(repository_id: int, changes: Sequence[Change]) -> set[date]:
    """Returns the Mondays of the weeks to add up again.

    A pull request ties weeks together: its operations, its sessions and its task's other attempts can all
    be in different ones, and a change to one of them can alter how the others count.
    """
    charge_days = set(map(date.fromisoformat, touched(changes, "charge_days")))
    days = charge_days | set(map(date.fromisoformat, touched(changes, "days")))
    tasks, numbers, runs = (touched(changes, kind) for kind in ("tasks", "numbers", "runs"))
    pulls = _affected_pulls(repository_id, changes, charge_days)
    for created_at, run in _rows(Operation.objects.all(), "pull_request", pulls, "created_at", "run_id"):
        days |= _days([created_at])
        runs.add(str(run))
    for number, task, *times in _rows(PullRequest.objects.all(), "pk", pulls, "number", "task", *TIMES):
        days |= _days(times)
        numbers.add(number)
        tasks.add(task)
    for times_of_attempt in _rows(PullRequest.objects.all(), "task", tasks, *TIMES):
        days |= _days(times_of_attempt)
    charges = Charge.objects.filter(session__repository=repository_id)
    for column, keys in (("session__pull_request", numbers), ("session__run_id", runs)):
        days.update(day for (day,) in _rows(charges, column, keys, "day"))
    of_sessions = Expense.objects.filter(repository=repository_id, session__isnull=False)
    days.update(day for (day,) in _rows(of_sessions, "branch", touched(changes, "branches"), "day"))
    return set(map(monday_of, days))


def _affected_pulls(repository_id: int, changes: Sequence[Change], charge_days: set[date]) -> set[int]:
    """Returns the touched pull requests, and those that a touched session or run counts or counted in."""
    pulls, numbers, runs = (touched(changes, kind) for kind in ("pulls", "numbers", "runs"))
    before = Expense.objects.filter(repository=repository_id, session__isnull=False)
    for pull, run in _rows(before, "day", charge_days, "pull", "run_id"):
        pulls.add(pull)
        runs.add(run)
    now = Charge.objects.filter(repository=repository_id)
    for number, run in _rows(now, "day", charge_days, "session__pull_request", "session__run_id"):
        numbers.add(number)
        runs.add(run)
    sessions = Session.objects.filter(repository=repository_id)
    numbers.update(number for (number,) in _rows(sessions, "run_id", runs, "pull_request"))
    own = PullRequest.objects.filter(project__repository=repository_id)
    pulls.update(pk for (pk,) in _rows(own, "number", numbers, "pk"))
    return pulls | {one.pull_id for run in operations_by_run(repository_id, runs).values() for one in run}


def _rows(rows: QuerySet[Any], column: str, keys: set[Any], *wanted: str) -> Iterator[tuple[Any, ...]]:
    """The `wanted` columns of the rows whose `column` is among `keys`, which may be many."""
    for batch in batched(keys - {None, ""}, KEYS_PER_QUERY):
        yield from rows.filter(**{f"{column}__in": batch}).order_by().values_list(*wanted)


def all_weeks(repository_id: int) -> set[date]:
    """Returns the Mondays of all weeks that have data now, or that still have stored sums."""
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
    """Returns the days in UTC, because SQLite would convert to a time zone in Python, row by row."""
    return set(rows.order_by().values_list(Cast(column, DateField()), flat=True).distinct()) - {None}


def _days(moments: Iterable[datetime | None]) -> set[date]:
    zone = timezone.get_default_timezone()
    return {moment.astimezone(zone).date() for moment in set(moments) if moment}
