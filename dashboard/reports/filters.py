"""A report's filters, and what they select. Pages, the API and the command use the same names."""

from collections.abc import Callable, Collection, Iterable
from datetime import date
from functools import cache, cached_property
from typing import Annotated, Any, Literal

from django.db.models import Max, Min, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from pydantic import Field, create_model

from claudestep.models import Project
from claudestep.queries import named
from core.accounts.actors import Actor
from core.errors import Refused
from core.pages.filters import FilterSchema
from core.repos.github.links import web_url_of
from core.repos.models import Repository, RepositoryQuerySet
from dashboard.reports.dimensions import NONE, ON_ENTRIES_ONLY, ON_REPORTS, PROJECT, REPOSITORY, Dimension
from dashboard.rollups.models import SpendSum
from dashboard.rollups.periods import DAY, WEEK, Period
from dashboard.rollups.services import out_of_date
from dashboard.rollups.sums import Selection
from learnings.agents.cost.causes import CostCause
from learnings.agents.sessions.people import require_sight_of
from learnings.signs.confidence import LevelFilter

DEFAULT_DAYS = 90
OVERVIEW = "overview"
EARLIEST, LATEST = date(2000, 1, 1), date(2099, 12, 31)
DATES = ("days", "since", "until", "month")
LAST_MONTH = "last"
SHARED = (*DATES, *(dimension.filter for dimension in ON_REPORTS))
"""The filters that links keep, from one report or table to the next."""

Name = Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")]
Day = Annotated[date, Field(ge=EARLIEST, le=LATEST)]


class DateFilters(FilterSchema):
    HINTS = {"month": "Give `last`, or a month such as 2026-02"}

    days: Annotated[int, Field(ge=1, le=3660)] | None = None
    since: Day | None = None
    until: Day | None = None
    month: Annotated[str, Field(pattern=r"^(|last|20[0-9]{2}-(0[1-9]|1[0-2]))$")] = ""


_FIELDS: dict[str, Any] = {dimension.filter: (Name, "") for dimension in (*ON_REPORTS, *ON_ENTRIES_ONLY)}
DimensionFilters = create_model("DimensionFilters", __base__=DateFilters, **_FIELDS)


class Filters(DimensionFilters):  # type: ignore[misc, valid-type]
    # These narrow only the tables of single rows, to which figures drill down.
    part: Literal[
        "", "operations", "merged", "open", "abandoned", "sessions", "apart", "covered", "replaced"
    ] = ""
    work: Literal["", "first", "retry", "refinement", "rework"] = ""
    tie: Literal[
        "", "merged", "open", "abandoned", "project", "untied", "shared", "detached", "unopened", "late"
    ] = ""
    branch: Name = ""
    number: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    cost: Literal["", "unknown", "lower_bound"] = ""
    cause: CostCause | Literal[""] = ""
    attempts: Annotated[int, Field(ge=1, le=10**6)] | None = None
    order: Literal["", "cost", "time"] = ""
    decision: Literal["", "approved", "rejected"] = ""
    confidence: LevelFilter = ""
    age: Literal["", "day", "week", "month", "quarter", "older"] = ""

    @property
    def given(self) -> dict[str, Any]:
        return dict(self.model_dump(exclude_defaults=True))

    def or_dates(self, usual: Callable[[], dict[str, Any]]) -> "Filters":
        """These filters, with the usual dates if they have none."""
        return self if self.given.keys() & DATES else self.model_copy(update=usual())

    @property
    def period(self) -> Period:
        if self.month:
            if self.days or self.since or self.until:
                raise Refused("The filter month cannot be used with days, since or until. Leave one out.")
            if self.month == LAST_MONTH:
                return Period.month_of(timezone.localdate()).before
            return Period.month_of(date.fromisoformat(f"{self.month}-01"))
        until = self.until or timezone.localdate()
        since = self.since or until - DAY * ((self.days or DEFAULT_DAYS) - 1)
        if since > until:
            raise Refused(f"The period starts on {since}, which is after its end on {until}.")
        return Period(since, until)


class Scope:
    """Filters, applied to the repositories that the caller may see."""

    def __init__(
        self,
        visible: RepositoryQuerySet,
        filters: Filters,
        *,
        sees_all: bool = False,
        by: Actor | None = None,
    ) -> None:
        """`by` is None for a channel, whose readers are not known."""
        require_sight_of(filters.person, by)
        self.by, self.sees_all = by, sees_all
        self.is_everything = sees_all and not filters.repo
        self.visible, self.filters, self.period = visible, filters, filters.period
        self.repositories = visible.narrowed_to(filters.repo)
        self.names: dict[int, str] = dict(self.repositories.values_list("pk", "name"))
        self.selection = Selection(list(self.names), self.period, self.where(ON_REPORTS))
        self._shared = {name: value for name, value in filters.given.items() if name in SHARED}

    @property
    def projects(self) -> QuerySet[Project]:
        """The projects that match the filters."""
        projects = Project.objects.filter(repository__in=self.names)
        return projects.filter(name=self.filters.project) if self.filters.project else projects

    @property
    def repo_query(self) -> dict[str, str]:
        """The query that narrows a list to the same repositories."""
        return {"repo": self.filters.repo} if self.filters.repo else {}

    @cached_property
    def is_up_to_date(self) -> bool:
        return not out_of_date(self.repositories).exists()

    def where(self, dimensions: Iterable[Dimension]) -> dict[str, list[Any]]:
        """Returns the values that the filters allow in these dimensions' columns."""
        where: dict[str, list[Any]] = {}
        for dimension in dimensions:
            value = getattr(self.filters, dimension.filter)
            if not value or dimension is REPOSITORY:  # `self.repositories` is narrowed already.
                continue
            if dimension is not PROJECT:
                where[dimension.column] = [dimension.stored(value)]
            elif value == NONE:
                where[dimension.column] = [None]
            else:
                where[dimension.column] = list(named(self.projects, value).values_list("pk", flat=True))
        return where

    def link(self, report: str, table: str = "", **changes: Any) -> str:
        """Returns the URL of a report or table with these filters. `changes` adds some, or drops by None."""
        if changes.get("since"):
            changes |= {"days": None, "month": None}
        query = urlencode({name: value for name, value in (self._shared | changes).items() if value})
        return path_of(report, table) + (f"?{query}" if query else "")

    def github_link(self, repository_id: int, path: str) -> str:
        web_url = self._web_urls[repository_id]
        return web_url and f"{web_url}/{path}"

    @cached_property
    def _web_urls(self) -> dict[int, str]:
        repositories = Repository.objects.filter(pk__in=self.names).select_related("github__connection")
        return {repository.pk: web_url_of(repository) for repository in repositories}


def all_time(repositories: Collection[int]) -> Period:
    """From the week of the first expense to today, or to the week of the last if a clock was ahead."""
    today = timezone.localdate()
    weeks = SpendSum.objects.filter(
        facet="total", days=7, day__range=(EARLIEST, LATEST - WEEK), repository__in=repositories
    )
    first, last = weeks.aggregate(first=Min("day", default=today), last=Max("day", default=today)).values()
    return Period(min(first, today), today if last <= today else Period.week_of(last).until)


@cache
def path_of(report: str, table: str = "") -> str:
    if report == OVERVIEW and not table:
        return reverse("admin:index")
    return (
        reverse("reports:table", args=[report, table]) if table else reverse("reports:report", args=[report])
    )
