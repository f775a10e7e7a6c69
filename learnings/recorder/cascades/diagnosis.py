"""A cascade's diagnosis. It draws on other repositories, so it is built for each reader and never stored."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from core.prepared import Prepared
from core.repos.models import Repository
from core.text.hidden import one_line
from core.text.wording import count, shortened
from learnings.recorder.models import Cascade, Record
from learnings.recorder.patterns.fixes import FailedFix, KnownFix, attempts_in, known_fixes

RECORDS_SHOWN = 20
FIXES_SHOWN = 5
PLACES = {"files": "file", "stories": "story_id", "phases": "phase"}


@dataclass(frozen=True)
class CascadeDiagnosis:
    summary: str
    pattern: str
    error: str
    """The key line of the newest failure."""
    records: list[str]
    where: dict[str, list[str]]
    """Files, stories and phases, the commonest first."""
    tried: list[FailedFix]
    resolved_before: list[KnownFix]
    prevention_rule: str | None

    @property
    def recommendation(self) -> str:
        """A few sentences on what to do. Agents wrote the fixes and the rule, and nobody reviewed them."""
        sentences = []
        if self.resolved_before:
            fix = self.resolved_before[0]
            sentences.append(f"In {fix.repository} this was resolved before by: {quoted(fix.action)}.")
        if self.prevention_rule:
            sentences.append(f"Its prevention rule is: {quoted(self.prevention_rule)}.")
        if self.tried:
            actions = ", ".join(quoted(attempt.action) for attempt in self.tried)
            sentences.append(f"Tried in this run without success: {actions}.")
        if not self.resolved_before:
            sentences.append(f"No fix is on record for {quoted(self.error or self.pattern)}.")
        return " ".join(sentences)


def diagnose(cascade: Cascade, visible: QuerySet[Repository]) -> CascadeDiagnosis:
    records, pattern = cascade.records.all(), cascade.pattern
    newest = list(records.order_by("-pk").values_list("record_id", "line", "failure")[:RECORDS_SHOWN])
    failures = len(newest) if len(newest) < RECORDS_SHOWN else cascade.size or records.count()
    contexts = [failure["context"] for _, _, failure in reversed(newest)]
    what = count(failures, "similar failure") if failures else "No longer a cascade"
    return CascadeDiagnosis(
        summary=f"{what} {cascade.run_in_words}: {pattern.title}",
        pattern=pattern.title,
        error=newest[0][1] if newest else "",
        records=[record_id for record_id, _, _ in reversed(newest)],
        where={name: _commonest(contexts, key) for name, key in PLACES.items()},
        tried=attempts_in(records)[:FIXES_SHOWN] if _any_attempt.rows(cascade.pk) else [],
        resolved_before=known_fixes(pattern, visible)[:FIXES_SHOWN],
        prevention_rule=pattern.prevention_rule or None,
    )


@Prepared
def _any_attempt(cascade: int) -> QuerySet[Record, tuple[int]]:
    return Record.objects.filter(cascade=cascade, resolution__isnull=False).values_list("pk")[:1]


def quoted(text: str, size: int = 300) -> str:
    return f"“{shortened(one_line(text).rstrip('.'), size)}”"


def _commonest(contexts: list[dict[str, Any]], key: str) -> list[str]:
    return [value for value, _ in Counter(filter(None, (one.get(key) for one in contexts))).most_common()]
