"""Every report, by name."""

from core.accounts.actors import Actor
from core.errors import NotFound
from core.repos.models import Repository
from dashboard.overview.report import OverviewReport
from dashboard.reports.base import Report
from dashboard.reports.dimensions import ON_REPORTS
from dashboard.reports.filters import Filters, Scope
from dashboard.reports.pages.attention import AttentionReport
from dashboard.reports.pages.budgets import BudgetsReport
from dashboard.reports.pages.changes import ChangesReport
from dashboard.reports.pages.coverage import CoverageReport
from dashboard.reports.pages.delivery import DeliveryReport
from dashboard.reports.pages.learning import LearningReport
from dashboard.reports.pages.spend import SpendReport

REPORTS: dict[str, type[Report]] = {
    kind.name: kind
    for kind in (
        OverviewReport,
        SpendReport,
        ChangesReport,
        DeliveryReport,
        AttentionReport,
        LearningReport,
        BudgetsReport,
        CoverageReport,
    )
}


def open_report(name: str, by: Actor, filters: Filters) -> Report:
    """Returns the named report. Filters that its page does not offer are dropped, so none acts unseen."""
    if name not in REPORTS:
        raise NotFound(f"There is no report called {name}. There are: {', '.join(REPORTS)}.")
    kind, visible = REPORTS[name], Repository.objects.visible_to(by)
    like = SpendReport.name if kind is OverviewReport else name
    unused = [dimension.filter for dimension in ON_REPORTS if like not in dimension.reports]
    filters = filters.model_copy(update=dict.fromkeys(unused, ""))
    filters = filters.or_dates(
        lambda: kind.usual_dates(visible.filter(name=filters.repo) if filters.repo else visible)
    )
    return kind(Scope(visible, filters, sees_all=by.is_admin, by=by))
