"""How much of each budget a month has used."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone

from dashboard.budgets.models import Budget
from dashboard.rollups.facts import Row
from dashboard.rollups.periods import DAY, Period
from dashboard.rollups.sums import SPEND, Selection

THRESHOLDS = (80, 100)
MEASURES = ("cost_usd", "without_cost")


@dataclass(frozen=True)
class BudgetUsage:
    budget: Budget
    month: Period
    spent_usd: Decimal | None
    without_cost: int

    @property
    def share(self) -> Decimal:
        return (self.spent_usd or 0) / self.budget.monthly_usd

    @property
    def is_unknown(self) -> bool:
        """There was work in the month, but none of it has a known cost."""
        return not self.spent_usd and self.without_cost > 0

    @property
    def projected_usd(self) -> Decimal | None:
        return projection(self.spent_usd, self.month)

    @property
    def threshold(self) -> int:
        """The highest of THRESHOLDS that the spend has reached, or 0."""
        return max((percent for percent in THRESHOLDS if self.share * 100 >= percent), default=0)

    @property
    def is_heading_over(self) -> bool:
        return (self.projected_usd or 0) > self.budget.monthly_usd


def projection(spent: Decimal | None, month: Period) -> Decimal | None:
    """Returns the month's spend at its pace so far. A first hour counts as a day, or it would alarm."""
    start, end = month.moments
    if spent is None or timezone.now() > end:
        return spent
    elapsed = max(timezone.now() - start, DAY)
    return round(spent * Decimal((end - start) / elapsed), 2)


def budget_usages(repositories: Collection[int], month: Period, *, overall: bool) -> list[BudgetUsage]:
    """Returns the usage of these repositories' budgets.

    `overall` adds the budget for everything. Then `repositories` must be all that there are.
    """
    allowed = Q(repository__in=repositories)
    if overall:
        allowed |= Q(repository=None)
    budgets = list(Budget.objects.filter(allowed).select_related("repository", "project"))
    selection = Selection(repositories, month)
    of_projects = selection.narrowed(project_id=[budget.project_id or 0 for budget in budgets])
    spend: dict[tuple[int | None, int | None], Row] = {(None, None): SPEND.total(selection, *MEASURES)}
    spend |= {(row["repository_id"], None): row for row in SPEND.by(selection, ["repository_id"], *MEASURES)}
    for row in SPEND.by(of_projects, ["repository_id", "project_id"], *MEASURES):
        spend[row["repository_id"], row["project_id"]] = row
    found = []
    for budget in sorted(budgets, key=lambda budget: (budget.repository_id is not None, str(budget))):
        row = spend.get((budget.repository_id, budget.project_id), {})
        found.append(BudgetUsage(budget, month, row.get("cost_usd"), row.get("without_cost", 0)))
    return found
