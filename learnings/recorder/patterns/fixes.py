"""What has resolved a pattern, and what was tried in vain."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import QuerySet

from core.repos.models import Repository
from learnings.recorder.models import Pattern, Record
from learnings.recorder.patterns.relatives import fixed_relatives, imported_relatives

RECORDS_READ = 50


@dataclass
class KnownFix:
    action: str
    repository: str
    record_id: str | None = None
    """None for an imported fix."""
    files_changed: list[str] = field(default_factory=list)
    resolved_at: datetime | None = None
    times: int = 1


@dataclass
class FailedFix:
    action: str
    record_id: str
    times: int = 1


def known_fixes(pattern: Pattern, visible: QuerySet[Repository]) -> list[KnownFix]:
    """The pattern's own, newest first, then those of other visible repositories, then imported ones."""
    own = fixes_in(pattern.records.all()) if pattern.last_fixed else []
    elsewhere = fixed_relatives(pattern, visible)
    related = [] if elsewhere is None else fixes_in(elsewhere)
    imported = imported_relatives(pattern, visible)
    return own + related + [KnownFix(fix, one.origin) for one in imported for fix in one.shared.fixes]


def fixes_in(records: QuerySet[Record]) -> list[KnownFix]:
    fixed = records.filter(fixed_at__isnull=False, resolved_by="").order_by("-fixed_at")
    rows = fixed.values_list("repository__name", "record_id", "resolution", "fixed_at")[:RECORDS_READ]
    fixes: dict[tuple[str, str], KnownFix] = {}
    for repository, record_id, resolution, at in rows:
        if resolution and (action := resolution.get("action", "").strip()):
            fix = KnownFix(action, repository, record_id, resolution.get("files_changed", []), at, times=0)
            fixes.setdefault((repository, action.casefold()), fix).times += 1
    return list(fixes.values())


def attempts_in(records: QuerySet[Record]) -> list[FailedFix]:
    """Resolutions that did not report success, newest first."""
    tried = records.filter(resolution__isnull=False).exclude(
        fixed_at__isnull=False, resolved_by="", failed_fixes=0
    )
    rows = tried.order_by("-created_at").values_list("record_id", "resolution", "earlier_resolutions")
    attempts: dict[str, FailedFix] = {}
    for record_id, last, earlier in rows[:RECORDS_READ]:
        for resolution in filter(None, (last, *reversed(earlier))):
            if not resolution.get("success") and (action := resolution.get("action", "").strip()):
                attempts.setdefault(action.casefold(), FailedFix(action, record_id, times=0)).times += 1
    return list(attempts.values())
