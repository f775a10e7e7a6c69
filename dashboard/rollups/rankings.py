"""Keeps the sums by which the Changes report ranks branches and pull requests."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

from django.db.models import BigIntegerField, Count, F, Q, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.batching import KEYS_PER_QUERY, batched
from core.inserting import insert
from dashboard.rollups.facts import Row, known_total
from dashboard.rollups.models import BranchSum, Expense, PullSum
from dashboard.rollups.periods import Period

BRANCH_COLUMNS = ("repository_id", "day", "branch", "listed_pull_id", "team", "agent")
"""They include each dimension that the Changes report can be filtered by."""
PULL_MEASURES = {
    "billionths": Sum("cost_usd", output_field=BigIntegerField()),
    "without_cost": Count("pk", filter=Q(cost_usd=None)),
}


def replace_period(repository_id: int, period: Period, expenses: Sequence[Row]) -> None:
    """Call it in the transaction that has just stored the period's expenses."""
    groups: dict[tuple[Any, ...], list[Decimal | None]] = defaultdict(list)
    for expense in expenses:
        if expense.get("tie"):
            groups[tuple(map(expense.get, BRANCH_COLUMNS))].append(expense["cost_usd"])
    sums: list[Row] = [
        dict(zip(BRANCH_COLUMNS, key, strict=True), cost_usd=known_total(costs))
        for key, costs in groups.items()
    ]
    before = BranchSum.objects.filter(repository=repository_id, day__in=period.days)
    # A pull request that has lost its expenses here is added up again too.
    pulls = {*before.values_list("listed_pull", flat=True), *(row["listed_pull_id"] for row in sums)}
    before.delete()
    insert(BranchSum, sums)
    for batch in batched(pulls - {None}, KEYS_PER_QUERY):
        _replace_pulls(repository_id, batch)


def _replace_pulls(repository_id: int, pulls: Collection[int]) -> None:
    PullSum.objects.filter(listed_pull__in=pulls).delete()
    rows = Expense.objects.filter(listed_pull__in=pulls).values(
        "listed_pull_id",
        state=F("listed_pull__state"),
        at=Coalesce("listed_pull__ended_at", "listed_pull__created_at"),
    )
    zone = timezone.get_default_timezone()
    sums = [
        {"repository_id": repository_id, "day": timezone.localdate(row["at"], zone), **row}
        for row in rows.annotate(**PULL_MEASURES)
    ]
    insert(PullSum, sums)
