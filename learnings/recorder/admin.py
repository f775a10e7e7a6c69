from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import Truncator

from core.pages.templatetags.signbook import ago
from core.repos.admin_base import ScopedAdmin
from core.text.hidden import reveal
from learnings.recorder.cascades.admin import CascadeAdmin
from learnings.recorder.models import CATEGORY_CHOICES, Cascade, Pattern, Record
from learnings.recorder.patterns.admin import PatternAdmin, ProtocolErrorFilter
from learnings.recorder.queries import COUNTED_CATEGORY


class CategoryFilter(admin.SimpleListFilter):
    """Filters by the category that the epic report and the list of patterns count."""

    title = "category"
    parameter_name = "category__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return CATEGORY_CHOICES

    def queryset(self, request: HttpRequest, queryset: QuerySet[Record]) -> QuerySet[Record]:
        if not (category := self.value()):
            return queryset
        suggested = Q(counted="", pattern__suggested_category=category)
        return queryset.alias(counted=COUNTED_CATEGORY).filter(Q(counted=category) | suggested)


admin.site.register(Pattern, PatternAdmin)
admin.site.register(Cascade, CascadeAdmin)


@admin.register(Record)
class RecordAdmin(ScopedAdmin):
    """The searchable list. A record's own page is in `records.views`."""

    opens_own_page = True
    empty_message = (
        "Records come from agents, from record files in a repository, and from `signbook records add`."
    )
    list_display = ["record_id", "error", "repository", "story", "outcome", "when"]
    list_filter = [ProtocolErrorFilter, CategoryFilter, ("fixed_at", admin.EmptyFieldListFilter), "gone"]
    list_select_related = ["repository"]
    search_fields = ["record_id", "alias", "line", "story", "session"]
    ordering = ["-id"]

    def error(self, record: Record) -> str:
        return reveal(Truncator(record.line).chars(90))

    def outcome(self, record: Record) -> str:
        return render_to_string("recorder/parts/outcome.html", {"record": record})

    @admin.display(ordering="created_at")
    def when(self, record: Record) -> str:
        return ago(record.created_at)
