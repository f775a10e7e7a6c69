"""Every report, by name."""

from core.accounts.actors import Actor
from core.errors import NotFound
from core.repos.models import Repository
from dashboard.reports.base import Report
from dashboard.reports.dimensions import ON_REPORTS
from dashboard.reports.filters import Filters, Scope
from dashboard.reports.pages.attention import Attention
from dashboard.reports.pages.budgets import Budgets
from dashboard.reports.pages.delivery import Delivery
from dashboard.reports.pages.learning import Learning
from dashboard.reports.pages.spend import Spend

REPORTS: dict[str, type[Report]] = {
    kind.name: kind for kind in (Spend, Delivery, Attention, Learning, Budgets)
}


def open_report(name: str, by: Actor, filters: Filters) -> Report:
    """Filters that mean nothing to the report are dropped, so that none acts unseen."""
    if name not in REPORTS:
        raise NotFound(f"There is no report called {name}. There are: {', '.join(REPORTS)}.")
    unused = [dimension.filter for dimension in ON_REPORTS if name not in dimension.reports]
    filters = filters.model_copy(update=dict.fromkeys(unused, ""))
    return REPORTS[name](Scope(Repository.objects.visible_to(by), filters, sees_all=by.is_admin))
