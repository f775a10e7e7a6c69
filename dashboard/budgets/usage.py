"""How much of each budget a month has used."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone

from core.accounts.actors import Actor
from dashboard.budgets.models import ACROSS_REPOSITORIES, Budget
from dashboard.rollups.facts import Row
from dashboard.rollups.periods import DAY, Period
from dashboard.rollups.sums import SPEND, Selection
from learnings.agents.sessions.people import OTHERS, shown_name

THRESHOLDS = (80, 100)
MEASURES = ("cost_usd", "without_cost", "lower_bounds")


@dataclass(frozen=True)
class BudgetUsage:
    budget: Budget
    month: Period
    spent_usd: Decimal | None
    without_cost: int
    lower_bounds: int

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


def budget_usages(
    repositories: Collection[int], month: Period, *, overall: bool, by: Actor | None = None
) -> list[BudgetUsage]:
    """Returns the usage of these repositories' budgets.

    `overall` adds the budgets for everything, for teams and for agents. Then `repositories` must be all that
    there are. `by` adds those for teams, agents and the people that this caller may see. Then `repositories`
    must be all that the caller sees.
    """

    def is_shown(budget: Budget) -> bool:
        if budget.person:
            return shown_name(budget.person.username, by) != OTHERS
        return bool(budget.repository or overall or (by and budget.names))

    known = Budget.objects.filter(Q(repository__in=repositories) | Q(repository=None))
    budgets = list(filter(is_shown, known.select_related("repository", "project", "team__group", "person")))
    budgets.sort(key=lambda budget: (bool(budget.names), not budget.repository, str(budget)))
    selection = Selection(repositories, month)
    of_projects = selection.narrowed(project_id=[budget.project_id or 0 for budget in budgets])
    spend: dict[tuple[tuple[str, object], ...], Row] = {}
    for columns in {tuple(_columns_of(budget)) for budget in budgets}:
        for row in SPEND.by(of_projects if "project_id" in columns else selection, columns, *MEASURES):
            spend[tuple((column, row[column]) for column in columns)] = row
    rows = (spend.get(tuple(_columns_of(budget).items()), {}) for budget in budgets)
    return [
        BudgetUsage(
            budget, month, row.get("cost_usd"), row.get("without_cost", 0), row.get("lower_bounds", 0)
        )
        for budget, row in zip(budgets, rows, strict=True)
    ]


def _columns_of(budget: Budget) -> dict[str, object]:
    """What the budget's spend has in the rollups' columns."""
    keys = {"repository_id": budget.repository_id, "project_id": budget.project_id}
    names = {kind: budget.names.get(kind) for kind in ACROSS_REPOSITORIES}
    return {column: value for column, value in (keys | names).items() if value}
