"""The single operations, charges and pull requests behind a figure."""

from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from operator import sub
from typing import Any

from django.db.models import ExpressionWrapper, F, OuterRef, Q, QuerySet, Subquery
from django.urls import reverse

from claudestep.models import Operation
from core.money import DollarsField
from dashboard.reports.base import Column, LazyRows, Table, Unit
from dashboard.reports.causes import causes_of_sessions
from dashboard.reports.dimensions import DIMENSIONS, ON_ENTRIES_ONLY
from dashboard.reports.filters import Scope
from dashboard.rollups.facts import TOKENS, Row
from dashboard.rollups.models import COUNTED, Finish, SpendPart, Work
from dashboard.rollups.sums import FINISHES, LOWER_BOUND, SPEND, Selection
from learnings.agents.cost.causes import CAUSE_COLUMNS, CostCause
from learnings.agents.models import Session
from learnings.agents.sessions.people import shown_name

OPERATIONS = [SpendPart.MERGED, SpendPart.OPEN, SpendPart.ABANDONED]
REWORK = [Work.RETRY, Work.REFINEMENT]
GROUPS: dict[str, list[SpendPart] | list[Work]] = {"operations": OPERATIONS, "rework": REWORK}
BY_COST = {
    "": (Q(), "entries"),
    "unknown": (Q(cost_usd=None), "without_cost"),
    "lower_bound": (LOWER_BOUND, "lower_bounds"),
}
"""For each value of the filter `cost`: the entries that it keeps, and the measure that counts them."""
MOST_ATTEMPTS = 4
"""In the filter `attempts`, this number means "or more"."""
NEWEST_FIRST = ("-day", "-repository_id", "-pk")
OF_PULL = {"number": F("pull__number"), "title": F("pull__title"), "project_name": F("project__name")}
NAMING = ("key", "title", "branch", "pull_request")
OF_ITS_SESSION = {f"session_{name}": F(f"session__{name}") for name in NAMING}


def pull_link(row: Row) -> str:
    return reverse("admin:claudestep_pullrequest_change", args=[row["pull_id"]])


def project_link(row: Row) -> str:
    return reverse("claudestep:project", args=[row["project_id"]])


def entries_table(scope: Scope) -> Table:
    def page_of(row: Row) -> str:
        return reverse("agents:session", args=[row["session_id"]]) if row["session_id"] else pull_link(row)

    def complete(row: Row) -> Row:
        work = _session_name(row) if row["session_key"] else f"PR #{row['number']}"
        measured = {
            "tokens": sum(row[kind] for kind in TOKENS),
            "seconds": Decimal(row["milliseconds"]) / 1000 or None,
        }
        named = {"name": work, "session": row["session_key"], "without_cost": row["cost_usd"] is None}
        return (
            _with_names_and_links(scope, row)
            | measured
            | named
            | {"person": shown_name(row["person"], scope.by)}
        )

    def listing() -> LazyRows:
        facts = SPEND.facts(selection if filters.part else selection.narrowed(part=COUNTED))
        kept, size = BY_COST[filters.cost]
        own = (field.attname for field in facts.model._meta.fields)
        facts = facts.filter(kept).order_by(*NEWEST_FIRST)
        if filters.cause:
            facts = facts.annotate(cause_usd=_cost_of(filters.cause)).filter(
                session__isnull=False, cause_usd__gt=0
            )
            rows = facts.order_by("-cause_usd", "pk").values(*own, "cause_usd", **OF_PULL, **OF_ITS_SESSION)
            return LazyRows(rows, complete)
        rows = facts.values(*own, **OF_PULL, **OF_ITS_SESSION)
        return LazyRows(rows, complete, SPEND.total(selection, size)[size])

    def total() -> Row:
        if not filters.cause:
            return SPEND.total(selection, "cost_usd")
        causes = causes_of_sessions(SPEND.total(selection))
        return {"cause_usd": next((row.cost_usd for row in causes if row.name == filters.cause), None)}

    filters, selection = scope.filters, _narrowed(scope)
    has_room = not filters.cause  # Every row is then a session, and the cause's own column must fit.
    columns = [
        Column("day", "Day", Unit.DAY),
        Column("name", "Work", link=page_of),
        Column("repository", "Repository"),
        Column("project", "Project"),
        Column("type", "Type", on_page=has_room),
        Column("model", "Model"),
        Column("part", "Part", Unit.BADGE, on_page=has_room),
        Column("cost_usd", "Cost", Unit.DOLLARS),
        *([Column("cause_usd", filters.cause.label, Unit.DOLLARS)] if filters.cause else []),
        Column("tokens", "Tokens", Unit.TOKENS, on_page=has_room),
        Column("run_id", "Run", link=lambda row: row["run_url"]),
    ]
    shown = {column.key for column in columns}
    other_dimensions = [dimension.name for dimension in DIMENSIONS if dimension.name not in shown]
    exported = ("work", *other_dimensions, "number", "title", "session", *TOKENS, "seconds", "url", "run_url")
    columns += [Column(key, key, on_page=False) for key in (*exported, "lower_bound")]
    return Table("Operations and sessions", columns, listing, total=None if filters.cost else total)


def _session_name(row: Row) -> str:
    return "Session " + Session(**{name: row[f"session_{name}"] for name in NAMING}).work


def _cost_of(cause: CostCause) -> ExpressionWrapper[Any]:
    parts = {one: F(column) for one, column in CAUSE_COLUMNS.items()}
    return ExpressionWrapper(parts.get(cause) or reduce(sub, parts.values(), F("cost_usd")), DollarsField())


def finishes_table(
    scope: Scope, title: str, load: Callable[[], tuple[QuerySet[Finish], int | None]]
) -> Table:
    """`load` gives the rows, and their number if that is known without counting."""

    def complete(row: Row) -> Row:
        named = {"name": _pull_name(row), "part": SpendPart.MERGED if row["merged"] else SpendPart.ABANDONED}
        return _with_names_and_links(scope, row) | named | {"without_cost": not row["cost_is_whole"]}

    def listing() -> LazyRows:
        finishes, size = load()
        runs = (
            Operation.objects.counted()
            .filter(pull_request=OuterRef("pull"), run_id__gt=0)
            .order_by("created_at", "pk")
        )
        own = (field.attname for field in Finish._meta.fields)
        return LazyRows(
            finishes.values(*own, **OF_PULL, run_id=Subquery(runs.values("run_id")[:1])), complete, size
        )

    columns = [
        Column("name", "Pull request", link=pull_link),
        Column("project", "Project"),
        Column("model", "Model"),
        Column("part", "Outcome", Unit.BADGE),
        Column("day", "On", Unit.DAY),
        Column("seconds", "Time to merge", Unit.SECONDS),
        Column("attempts", "Attempts", Unit.COUNT),
        Column("cost_usd", "Cost", Unit.DOLLARS),
        Column("run_id", "Run", link=lambda row: row["run_url"]),
        Column("url", "GitHub", Unit.URL),
        *(
            Column(key, key, on_page=False)
            for key in ("repository", "number", "reviewer", "cost_is_whole", "run_url")
        ),
    ]
    return Table(title, columns, listing)


def chosen_finishes(scope: Scope) -> tuple[QuerySet[Finish], int | None]:
    """Returns the finished pull requests that match the filters, and their number if the sums have it."""
    filters, finishes = scope.filters, FINISHES.facts(scope.selection)
    outcomes = (
        [filters.part]
        if filters.part in (SpendPart.MERGED, SpendPart.ABANDONED)
        else [SpendPart.MERGED, SpendPart.ABANDONED]
    )
    finishes = finishes.filter(merged__in=[outcome == SpendPart.MERGED for outcome in outcomes])
    if filters.cost == "unknown":
        finishes = finishes.filter(cost_is_whole=False)
    if filters.attempts:
        finishes = finishes.filter(
            **{"attempts__gte" if filters.attempts == MOST_ATTEMPTS else "attempts": filters.attempts}
        )
    column = {"cost": "cost_usd", "time": "seconds"}.get(filters.order)
    order = (F(column).desc(nulls_last=True), "-pk") if column else NEWEST_FIRST
    size = (
        None if filters.cost or filters.attempts else sum(FINISHES.total(scope.selection, *outcomes).values())
    )
    return finishes.order_by(*order), size


def _narrowed(scope: Scope) -> Selection:
    filters, selection = scope.filters, scope.selection.narrowed(**scope.where(ON_ENTRIES_ONLY))
    if filters.part:
        selection = selection.narrowed(part=GROUPS.get(filters.part, [filters.part]))
    if filters.work:
        selection = selection.narrowed(work=GROUPS.get(filters.work, [filters.work]))
    return selection


def _pull_name(row: Row) -> str:
    return f"#{row['number']} {row['title']}".strip()


def _with_names_and_links(scope: Scope, row: Row) -> Row:
    owner, run = row["repository_id"], str(row["run_id"] or "")
    return row | {
        "repository": scope.names[owner],
        "project": row["project_name"],
        "run_id": run or None,
        "url": scope.github_link(owner, f"pull/{row['number']}") if row["number"] else "",
        "run_url": scope.github_link(owner, f"actions/runs/{run}") if run.isdecimal() else "",
    }
