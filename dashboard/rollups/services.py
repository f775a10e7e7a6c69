"""Keeps the rollups in step, one repository and a few weeks at a time."""

from collections.abc import Iterator
from datetime import date, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from claudestep.models import Operation, Project
from claudestep.queries import with_progress
from core.accounts.actors import SIGNBOOK, Actor, require_admin
from core.accounts.audit import audit
from core.batching import KEYS_PER_QUERY, batched
from core.jobs.kinds import Progress, job_kind
from core.jobs.queueing import enqueue_unless_busy
from core.jobs.running import run_now
from core.repos.models import Repository, RepositoryQuerySet
from dashboard.rollups import changes, hits, rankings, samples
from dashboard.rollups.facts import Row, expenses_of, finishes_of
from dashboard.rollups.models import Build, Change, PatternMark, ProjectProgress
from dashboard.rollups.periods import WEEK, Period, periods_covering
from dashboard.rollups.sums import FINISHES, SPEND
from learnings.agents.cost.services import request_recompute

VERSION = 7
"""Raise it when a rule for facts or sums changes, and every repository's are built again."""
MOST_CHANGES = 5000
"""If more changes than this are waiting, the repository's rollups are built from nothing."""
FACTS_PER_TRANSACTION = 1000
REBUILD = "rebuild"
CHECK_PATTERNS_EVERY = timedelta(minutes=1)
REST_AFTER_FAILURE = timedelta(minutes=10)


def _need_a_build(repositories: RepositoryQuerySet) -> RepositoryQuerySet:
    return repositories.exclude(rollup_build__version=VERSION, rollup_build__time_zone=settings.TIME_ZONE)


def out_of_date(repositories: RepositoryQuerySet) -> RepositoryQuerySet:
    """Returns those whose rollups lack something that has arrived."""
    return _need_a_build(repositories) | repositories.filter(
        Exists(Change.objects.filter(repository=OuterRef("pk")))
    )


def is_added_up(repositories: RepositoryQuerySet, until: date) -> bool:
    """Whether the rollups have all that has arrived for the days up to `until`. Later days may be behind."""
    noted = list(Change.objects.filter(repository__in=repositories))
    days = changes.touched(noted, "days") | changes.touched(noted, "charge_days")
    return not _need_a_build(repositories).exists() and all(date.fromisoformat(day) > until for day in days)


def refresh_now(repositories: RepositoryQuerySet, progress: Progress | None = None) -> None:
    """Brings the rollups up to date in this process. It is for commands, as no worker may be running."""
    with_new_failures = repositories.filter(pk__in=hits.changed_patterns().values("repository"))
    for pk in (out_of_date(repositories) | with_new_failures).values_list("pk", flat=True):
        run_now(refresh, key=_job_key(pk), progress=progress, repository_id=pk)


def catch_up(repositories: RepositoryQuerySet) -> None:
    """Adds up what has arrived, for a script that reads right after a sync. It waits for no rebuild."""
    outdated = _need_a_build(repositories).filter(rollup_build__isnull=False)
    asked = Change.objects.filter(touched__has_key=REBUILD).values("repository")
    for pk in (
        out_of_date(repositories).exclude(pk__in=outdated).exclude(pk__in=asked).values_list("pk", flat=True)
    ):
        run_now(refresh, key=_job_key(pk), repository_id=pk)


@transaction.atomic
def request_rebuild(repositories: RepositoryQuerySet, *, by: Actor) -> None:
    """Has the rollups built from nothing in the background. Reports keep their figures meanwhile."""
    require_admin(by)
    # A change is deleted only by a refresh that began after it, so one that is running cannot swallow it.
    Change.objects.bulk_create(Change(repository=one, touched={REBUILD: True}) for one in repositories)
    audit(by, "rollups rebuilt", ", ".join(repositories.values_list("name", flat=True)))


def enqueue_refreshes() -> None:
    now = timezone.now()
    wanted = set(out_of_date(Repository.objects.all()).values_list("pk", flat=True))
    # A time far ahead was set by a clock that has since been put back.
    lately = now - CHECK_PATTERNS_EVERY, now + CHECK_PATTERNS_EVERY
    if due := list(Build.objects.exclude(patterns_checked_at__range=lately).values_list("pk", flat=True)):
        Build.objects.filter(pk__in=due).update(patterns_checked_at=now)
        wanted.update(hits.changed_patterns().filter(repository__in=due).values_list("repository", flat=True))
    for pk in wanted:
        enqueue_unless_busy(refresh, key=_job_key(pk), rest=REST_AFTER_FAILURE, repository_id=pk)


@job_kind("refresh rollups")
def refresh(progress: Progress, repository_id: int) -> None:
    if not (repository := Repository.objects.filter(pk=repository_id).first()):
        return
    # Read first: whatever changes from here on leaves a row for the next run.
    waiting = Change.objects.filter(repository=repository_id)
    seen = list(waiting.values_list("pk", flat=True))
    noted = list(waiting[: MOST_CHANGES + 1])
    built = Build.objects.filter(pk=repository_id).first()
    has_costs = Operation.objects.with_cost().filter(pull_request__project__repository=repository_id).exists()
    basis = {
        "version": VERSION,
        "time_zone": settings.TIME_ZONE,
        "has_operation_costs": has_costs,
        "default_branch": repository.default_branch,
    }
    projects = Project.objects.filter(repository=repository_id)
    is_current = built and all(getattr(built, name) == value for name, value in basis.items())
    if is_current and len(noted) <= MOST_CHANGES and not any(REBUILD in one.touched for one in noted):
        mondays = changes.affected_weeks(repository_id, noted)
        projects = projects.filter(pk__in=changes.touched(noted, "projects"))
    else:
        mondays = changes.all_weeks(repository_id)
        PatternMark.objects.filter(pattern__repository=repository_id).delete()
    _replace_periods(repository_id, list(periods_covering(mondays)), has_costs, progress)
    _store_progress(projects)
    hits.count_hits(repository_id)
    with transaction.atomic():
        if built and built.time_zone != settings.TIME_ZONE:
            request_recompute(by=SIGNBOOK)  # Sessions' charges are dated in the old zone.
        Build.objects.update_or_create(repository_id=repository_id, defaults=basis)
        for batch in batched(seen, KEYS_PER_QUERY):
            Change.objects.filter(pk__in=batch).delete()


def _replace_periods(repository_id: int, periods: list[Period], has_costs: bool, progress: Progress) -> None:
    """All expenses come first, since a finished pull request adds up its expenses of any week."""
    for period in periods:
        progress(f"Spend from {period.since} to {period.until}")
        expenses = expenses_of(repository_id, period, has_operation_costs=has_costs)
        for part, facts in _in_parts(period, expenses):
            with transaction.atomic():
                SPEND.replace_period(repository_id, part, facts)
                rankings.replace_period(repository_id, part, facts)
    for period in periods:
        progress(f"Pull requests from {period.since} to {period.until}")
        for part, facts in _in_parts(period, list(finishes_of(repository_id, period))):
            with transaction.atomic():
                FINISHES.replace_period(repository_id, part, facts)
                samples.replace_period(repository_id, part, facts)


def _in_parts(period: Period, facts: list[Row]) -> Iterator[tuple[Period, list[Row]]]:
    """A busy period is stored week by week, so that other writers do not wait long."""
    for part in period.spans(WEEK.days) if len(facts) > FACTS_PER_TRANSACTION else [period]:
        yield part, [fact for fact in facts if fact["day"] in part]


def _store_progress(projects: QuerySet[Project]) -> None:
    rows = with_progress(projects).values(
        "completed", project_id=F("pk"), total=F("task_count"), open_pulls=F("open_count")
    )
    ProjectProgress.objects.bulk_create(
        [ProjectProgress(**row) for row in rows],
        update_conflicts=True,
        unique_fields=["project"],
        update_fields=["total", "completed", "open_pulls"],
    )


def _job_key(repository_id: int) -> str:
    return f"rollups:{repository_id}"
