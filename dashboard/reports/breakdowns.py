"""Spend by one thing at a time. Every breakdown adds up to the same total."""

from collections.abc import Callable
from decimal import Decimal

from claudestep.models import Project
from dashboard.reports.filters import NONE
from dashboard.reports.parts import Column, Link, Table
from dashboard.reports.scope import Scope
from dashboard.reports.units import Unit, ratio
from dashboard.rollups.expenses import TOKENS, Row
from dashboard.rollups.models import COUNTED
from dashboard.rollups.sums import SPEND

BREAKDOWNS = {
    "repository": "repository_id",
    "project": "project_id",
    "model": "model",
    "type": "type",
    "reviewer": "reviewer",
}


def with_usage(row: Row) -> Row:
    tokens = sum(row[kind] for kind in TOKENS)
    return row | {
        "tokens": tokens,
        "cache_share": ratio(row["tokens_cache_read"], tokens - row["tokens_output"]),
        "seconds": Decimal(row["milliseconds"]) / 1000 or None,
    }


def breakdown(scope: Scope, name: str, total: Callable[[], Row]) -> Table:
    def entries(**narrowing: object) -> Link:
        return lambda row: scope.link("spend", "entries", **row.get("filters", {}), **narrowing)

    def report(row: Row) -> str:
        return scope.link("spend", "entries" if name == "type" else "", **row.get("filters", {}))

    before = scope.period.before
    columns = [
        Column("name", name.capitalize(), link=report),
        *([Column("repository", "Repository")] if name == "project" else []),
        Column("cost_usd", "Total", Unit.DOLLARS, entries()),
        Column("without_cost", "No known cost", Unit.COUNT, entries(cost="unknown")),
        *(Column(f"{part}_usd", part.label, Unit.DOLLARS, entries(part=part)) for part in COUNTED),
        Column("before_usd", "Period before", Unit.DOLLARS, entries(since=before.since, until=before.until)),
        Column("tokens", "Tokens", Unit.TOKENS),
        Column("cache_share", "Cache share", Unit.SHARE),
        Column("seconds", "Duration", Unit.SECONDS),
        *(Column(key, key, Unit.COUNT, on_page=False) for key in (*TOKENS, "entries")),
    ]
    return Table(f"Spend by {name}", columns, lambda: _rows(scope, name), total=total)


def _rows(scope: Scope, name: str) -> list[Row]:
    column = BREAKDOWNS[name]
    earlier = SPEND.by(scope.selection.during(scope.period.before), [column], "cost_usd")
    before = {row[column]: row["cost_usd"] for row in earlier}
    now = {row[column]: row for row in SPEND.by(scope.selection, [column])}
    naming = _naming(scope, name)
    rows = [
        with_usage(now.get(key, SPEND.nothing)) | naming(key) | {"before_usd": before.get(key)}
        for key in now | before
    ]
    rows.sort(key=lambda row: (row["name"], row.get("repository") or ""))
    # People are listed by name, never ranked by what their work cost.
    if name != "reviewer":
        rows.sort(key=lambda row: -(row["cost_usd"] or 0))
    return sorted(rows, key=lambda row: row["name"] == NONE)


def _naming(scope: Scope, name: str) -> Callable[..., Row]:
    """From a row's key to its name, and the filters that single it out."""
    if name == "repository":
        return lambda pk: {"name": scope.names[pk], "filters": {"repo": scope.names[pk]}}
    if name != "project":
        return lambda value: {"name": value or NONE, "filters": {name: value or NONE}}
    found = (
        Project.objects.filter(repository__in=scope.names).order_by().values_list("pk", "name", "repository")
    )
    projects = {pk: {"project": project, "repo": scope.names[owner]} for pk, project, owner in found}

    def project_named(pk: int) -> Row:
        filters = projects.get(pk, {"project": NONE})
        return {"name": filters["project"], "repository": filters.get("repo"), "filters": filters}

    return project_named
