from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import Truncator

from core.pages.templatetags.signbook import ago, badge
from core.repos.admin_base import ScopedAdmin
from core.text.hidden import reveal
from learnings.recorder.models import Record


@admin.register(Record)
class RecordAdmin(ScopedAdmin):
    """The searchable list. A record's own page is `views.records.record_page`."""

    empty_message = (
        "Records come from agents, from record files in a repository, and from `signbook records add`."
    )
    list_display = ["record_id", "error", "repository", "story", "outcome", "when"]
    list_filter = ["category", ("fixed_at", admin.EmptyFieldListFilter), "gone"]
    list_select_related = ["repository"]
    search_fields = ["record_id", "alias", "line", "story", "session"]
    ordering = ["-id"]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        key = object_id if object_id.isdecimal() else 0
        return redirect(get_object_or_404(self.get_queryset(request), pk=key))

    def error(self, record: Record) -> str:
        return reveal(Truncator(record.line).chars(90))

    def outcome(self, record: Record) -> str:
        return badge("resolved", "good") if record.fixed_at else badge("unresolved", "warning")

    @admin.display(ordering="created_at")
    def when(self, record: Record) -> str:
        return ago(record.created_at)
