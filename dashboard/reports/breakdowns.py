"""The Spend report's tables by repository, project, model and so on. Each adds up to the same total."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from claudestep.models import Project
from dashboard.reports.base import Column, Link, Table, Unit, ratio
from dashboard.reports.dimensions import DIMENSIONS, MODEL, NONE, PERSON, PROJECT, REPOSITORY, Dimension
from dashboard.reports.filters import Scope
from dashboard.rollups.facts import TOKENS, Row
from dashboard.rollups.models import COUNTED
from dashboard.rollups.sums import SPEND, Selection
from learnings.agents.sessions.people import OTHERS, by_name, is_stand_in, shown_name

BREAKDOWNS: dict[str, tuple[Dimension, ...]] = {
    **{dimension.name: (dimension,) for dimension in DIMENSIONS},
    "project_and_model": (PROJECT, MODEL),
}
"""The first dimension names the rows, and a second splits each of them."""


def with_usage(row: Row) -> Row:
    tokens = sum(row[kind] for kind in TOKENS)
    return row | {
        "tokens": tokens,
        "cache_share": ratio(row["tokens_cache_read"], tokens - row["tokens_output"]),
        "seconds": Decimal(row["milliseconds"]) / 1000 or None,
    }


def breakdown_table(scope: Scope, name: str, total: Callable[[], Row]) -> Table:
    def link(table: str, row: Row, **narrowing: object) -> str:
        if dimension is PERSON and row.get("name") == OTHERS:  # No filter selects them.
            return ""
        return scope.link("spend", table, **row.get("filters", {}), **narrowing)

    def entries(**narrowing: Any) -> Link:
        return partial(link, "entries", **narrowing)

    dimension, *splits = BREAKDOWNS[name]
    before = scope.period.before
    columns = [
        Column(
            "name", dimension.name.capitalize(), link=partial(link, "" if dimension.reports else "entries")
        ),
        *([Column("repository", "Repository")] if dimension is PROJECT else []),
        *(Column(split.name, split.name.capitalize()) for split in splits),
        Column("cost_usd", "Total", Unit.DOLLARS, entries()),
        Column("without_cost", "No known cost", Unit.COUNT, entries(cost="unknown")),
        *(Column(f"{part}_usd", part.label, Unit.DOLLARS, entries(part=part)) for part in COUNTED),
        Column("before_usd", "Period before", Unit.DOLLARS, entries(since=before.since, until=before.until)),
        Column("tokens", "Tokens", Unit.TOKENS),
        Column("cache_share", "Cache share", Unit.SHARE, on_page=not splits),
        Column("seconds", "Duration", Unit.SECONDS, on_page=not splits),
        *(Column(key, key, Unit.COUNT, on_page=False) for key in (*TOKENS, "entries", "lower_bounds")),
    ]
    title = f"Spend by {name.replace('_', ' ')}"
    return Table(title, columns, lambda: _in_order(_rows(scope, dimension, splits), dimension), total=total)


def _rows(scope: Scope, dimension: Dimension, splits: Sequence[Dimension]) -> list[Row]:
    columns = [one.column for one in (dimension, *splits)]
    earlier = _spend_by(columns, scope, scope.selection.during(scope.period.before), "cost_usd")
    before = {key: row["cost_usd"] for key, row in earlier.items()}
    now = _spend_by(columns, scope, scope.selection)
    naming, rows = _naming(scope, dimension), []
    for key in now | before:
        row: Row = with_usage(now.get(key, SPEND.nothing)) | naming(key[0]) | {"before_usd": before.get(key)}
        for split, value in zip(splits, key[1:], strict=True):
            row |= {split.name: value or NONE, "filters": row["filters"] | {split.filter: value or NONE}}
        rows.append(row)
    return rows


def _spend_by(columns: list[str], scope: Scope, selection: Selection, *measures: str) -> dict[Any, Row]:
    """Returns the measures by the columns' values. People whom the caller may not see share one row."""
    found: dict[Any, Row] = {}
    for row in SPEND.by(selection, columns, *measures):
        if PERSON.column in row:
            row[PERSON.column] = shown_name(row[PERSON.column], scope.by)
        key = tuple(map(row.pop, columns))
        for name, value in found.get(key, {}).items():
            row[name] = value if row[name] is None else row[name] + (value or 0)
        found[key] = row
    return found


def _in_order(rows: list[Row], dimension: Dimension) -> list[Row]:
    """The dearest first, or people by name. The parts of a split row stay together."""
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (-_cost(row), list(row["filters"].values()))):
        groups[row["name"], row.get("repository") or ""].append(row)
    names = sorted(groups, key=lambda name: (by_name(name[0]), name[1]))
    if not dimension.is_person:
        names.sort(key=lambda name: -sum(map(_cost, groups[name])))
    names.sort(key=lambda name: is_stand_in(name[0]))
    return [row for name in names for row in groups[name]]


def _cost(row: Row) -> Decimal:
    return row["cost_usd"] or Decimal(0)


def _naming(scope: Scope, dimension: Dimension) -> Callable[..., Row]:
    """Returns a function that gives a stored value's name, and the filters that select it."""
    if dimension is REPOSITORY:
        return lambda pk: {"name": scope.names[pk], "filters": {"repo": scope.names[pk]}}
    if dimension is not PROJECT:
        return lambda value: {"name": value or NONE, "filters": {dimension.filter: value or NONE}}
    found = (
        Project.objects.filter(repository__in=scope.names).order_by().values_list("pk", "name", "repository")
    )
    projects = {pk: {"project": project, "repo": scope.names[owner]} for pk, project, owner in found}

    def project_named(pk: int) -> Row:
        filters = projects.get(pk, {"project": NONE})
        return {"name": filters["project"], "repository": filters.get("repo"), "filters": filters}

    return project_named
