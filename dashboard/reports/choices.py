"""What the filter form offers."""

from dataclasses import dataclass, replace
from typing import Any

from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from claudestep.models import Project
from dashboard.reports.parts import Report
from dashboard.reports.scope import Scope, all_time
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import SPEND

LABELS = {"repo": "Repository", "project": "Project", "model": "Model", "reviewer": "Reviewer"}
MOST_OPTIONS = 300
PRESETS = {7: "7 days", 30: "30 days", 90: "90 days", 182: "6 months", 365: "1 year"}
MONTHS_OFFERED = 6


@dataclass(frozen=True)
class Choice:
    name: str
    label: str
    options: SafeString


def choices_of(report: Report) -> list[Choice]:
    scope, names = report.scope, [name for name in report.filters if name in LABELS]
    summed = [name for name in names if name in ("model", "reviewer")]
    seen = SPEND.by(replace(scope.selection, where={}), summed, "entries") if summed else []
    return [
        _choice(scope, name, sorted({row[name] for row in seen}) if name in summed else _names(scope, name))
        for name in names
    ]


def presets_of(report: Report) -> list[tuple[str, dict[str, Any], bool]]:
    """Each has a label, its date filters, and whether it is what the report shows."""
    today, shown = timezone.localdate(), report.period
    if "dates" in report.filters:
        ever, last_days = all_time(report.scope.names), len(shown) if shown.until == today else 0
        recent = [(label, {"days": days}, days == last_days) for days, label in PRESETS.items()]
        return [*recent, ("All time", {"since": ever.since, "until": ever.until}, shown == ever)]
    months = [Period.month_of(today)]
    while len(months) < MONTHS_OFFERED:
        months.append(Period.month_of(months[-1].before.until))
    return [
        (
            f"{month.since:%B}",
            {} if today in month else {"since": month.since, "until": month.until},
            month == shown,
        )
        for month in reversed(months)
    ]


def budget_subjects(scope: Scope) -> SafeString:
    projects = scope.projects.order_by("-synced_at").values_list("repository", "name")[:MOST_OPTIONS]
    names = [*scope.names.values(), *(f"{scope.names[owner]}/{name}" for owner, name in projects)]
    return _options(names, "/".join(filter(None, [scope.filters.repo, scope.filters.project])))


def _choice(scope: Scope, name: str, values: list[str]) -> Choice:
    chosen = getattr(scope.filters, name)
    return Choice(name, LABELS[name], _options([*values[:MOST_OPTIONS], chosen], chosen))


def _names(scope: Scope, name: str) -> list[str]:
    if name == "repo":
        return list(scope.visible.values_list("name", flat=True))
    projects = Project.objects.filter(repository__in=scope.names).order_by("-synced_at")
    return list(projects.values_list("name", flat=True)[:MOST_OPTIONS])


def _options(values: list[str], chosen: str) -> SafeString:
    options = ((value, "selected" if value == chosen else "") for value in sorted(set(values) - {""}))
    return format_html_join("", '<option value="{0}" {1}>{0}</option>', options)
