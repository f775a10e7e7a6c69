"""The list of cascades. A cascade's own page is in `views`."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from core.accounts.actors import actor_of
from core.pages.templatetags.signbook import ago, badge
from core.repos.admin_base import ScopedAdmin
from core.text.hidden import reveal
from core.text.wording import count
from learnings.recorder.models import Cascade
from learnings.recorder.patterns import curation
from learnings.recorder.patterns.admin import ProtocolErrorFilter
from learnings.recorder.queries import with_sizes

PANELS: list[Callable[[HttpRequest], str]] = []
"""Cards under the list, for cascades that have no failures."""


class OpenFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("open", "Open"), ("cleared", "Cleared")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Cascade]) -> QuerySet[Cascade]:
        return queryset.filter(cleared_at__isnull=self.value() == "open") if self.value() else queryset


class CascadeAdmin(ScopedAdmin):
    opens_own_page = True
    empty_message = (
        "A cascade is one failure that repeats, unresolved, within an epic's last stories, a session or a "
        "short time. Each repository's page says how many similar failures make one."
    )
    list_display = ["repeats", "repository", "where", "failures", "last_failure", "state"]
    list_filter = [OpenFilter, ProtocolErrorFilter]
    list_select_related = ["repository", "pattern"]
    search_fields = ["pattern__name", "pattern__masked", "run"]
    ordering: ClassVar[Any] = [F("cleared_at").desc(nulls_first=True), "-opened_at"]
    actions = ["dismiss"]
    list_after_template: Any = "recorder/parts/cascade_panels.html"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        context: dict[str, Any] = {"panels": [render(request) for render in PANELS], **(extra_context or {})}
        return super().changelist_view(request, context)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Cascade]:
        return with_sizes(super().get_queryset(request).filter(merged_into=None))

    @admin.display(description="What repeats")
    def repeats(self, cascade: Cascade) -> str:
        return reveal(Truncator(cascade.pattern.title).chars(90))

    def where(self, cascade: Cascade) -> str:
        return reveal(Truncator(cascade.run_in_words).chars(30))

    @admin.display(ordering="-failures")
    def failures(self, cascade: Any) -> int:
        return int(cascade.failures)

    @admin.display(ordering="-last_failure")
    def last_failure(self, cascade: Any) -> str:
        return ago(cascade.last_failure)

    def state(self, cascade: Cascade) -> str:
        if cascade.cleared_at is None:
            return badge("open", "bad")
        return format_html(
            '{} <span class="sb-muted sb-small">{}</span>', badge("cleared"), cascade.cleared_how
        )

    @admin.action(description="Dismiss", permissions=["review"])
    def dismiss(self, request: HttpRequest, cascades: QuerySet[Cascade]) -> None:
        still_open = list(cascades.filter(cleared_at=None))
        for cascade in still_open:
            curation.dismiss(cascade, by=actor_of(request))
        self.message_user(request, f"Dismissed {count(len(still_open), 'cascade')}.")
