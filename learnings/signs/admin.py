from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from core.accounts.admin_base import ReadOnlyInline
from core.pages.templatetags.signbook import badge
from core.repos.admin_base import ScopedAdmin
from core.text.hidden import reveal
from learnings.signs import costs
from learnings.signs.models import MERGED_FIELDS, Decision, InstructionFile, Sign
from learnings.signs.publish.preview import preview_decision
from learnings.signs.queries import state_of
from learnings.signs.review.decisions import MOST_AT_ONCE, Verdict


class DecisionInline(ReadOnlyInline):
    model = Decision
    verbose_name_plural = "history"
    fields = ["at", "actor", "action", "note"]


@admin.register(Sign)
class SignAdmin(ScopedAdmin):
    empty_message = (
        "Signs are read from `.claude/learnings/backlog.yaml` in a connected repository. Or add one here."
    )
    list_display = ["heading", "repository", "state", "confidence", "evidence", "mistake_cost", "path"]
    list_filter = ["status", "confidence", "is_draft", "created_at"]
    list_select_related = ["repository"]
    search_fields = ["ref", "title", "problem", "solution", "target"]
    inlines = [DecisionInline]
    actions = ["approve", "reject"]
    fieldsets = [
        (None, {"fields": ["state", "repository", "ref", *MERGED_FIELDS]}),
        (
            "Where it came from",
            {"fields": ["origin", "source", "extra", "evidence", "created_at", "gone_at"]},
        ),
        ("Review", {"fields": ["decided_by", "decided_at", "reason", "delivery", "applied_at", "found_in"]}),
    ]
    change_form_outer_before_template: Any = "signs/open_in_review.html"

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        found = super().get_changelist_instance(request)
        losses = costs.losses_of([sign.pk for sign in found.result_list])
        for sign in found.result_list:
            sign.losses = losses.get(sign.pk, "")
        return found

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        sign = context["original"]
        context |= {"sign": sign, "cost": costs.cost_of(sign, preview_decision(sign))}
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="Its mistake cost (est.)")
    def mistake_cost(self, sign: Any) -> str:
        return str(sign.losses)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_review_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("sign-add")

    @admin.display(description="Title", ordering="title")
    def heading(self, sign: Sign) -> str:
        return reveal(str(sign))

    @admin.display(description="Status", ordering="status")
    def state(self, sign: Sign) -> str:
        return badge(*state_of(sign))

    @admin.action(description="Approve…", permissions=["review"])
    def approve(self, request: HttpRequest, signs: QuerySet[Sign]) -> HttpResponse:
        return _confirm("approve", signs)

    @admin.action(description="Reject…", permissions=["review"])
    def reject(self, request: HttpRequest, signs: QuerySet[Sign]) -> HttpResponse:
        return _confirm("reject", signs)


def _confirm(verdict: Verdict, signs: QuerySet[Sign]) -> HttpResponse:
    """The list shows only titles, and a decision binds to the text that the reviewer saw."""
    chosen = ",".join(str(pk) for pk in signs.values_list("pk", flat=True)[:MOST_AT_ONCE])
    query = urlencode({"verdict": verdict, "signs": chosen, "show": "all"}, safe=",")
    return redirect(f"{reverse('review-bulk')}?{query}")


@admin.register(Decision)
class DecisionAdmin(ScopedAdmin):
    repository_path = "sign__repository"
    empty_message = "Approve or reject a sign in the review queue, and it appears here."
    list_display = ["at", "actor", "action", "sign", "note"]
    list_filter = ["action", "at"]
    search_fields = ["actor", "note", "sign__ref", "sign__title"]


@admin.register(InstructionFile)
class InstructionFileAdmin(ScopedAdmin):
    opens_own_page = True
    empty_message = "Files such as `CLAUDE.md` appear here once a repository that has them is synced."
    list_display = ["path", "repository", "length", "tokens", "monthly_cost", "signs", "missing_paths"]
    list_filter = [("gone_at", admin.EmptyFieldListFilter)]
    list_select_related = ["repository"]
    search_fields = ["path", "text"]

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        found = super().get_changelist_instance(request)
        costs.with_carrying(found.result_list)
        return found

    @admin.display(description="Lines", ordering="line_count")
    def length(self, file: InstructionFile) -> str:
        too_long = badge(f"over {file.ADVISED_LINES}", "warning") if file.is_too_long else ""
        return format_html("{} {}", file.line_count, badge("gone") if file.gone_at else too_long)

    @admin.display(description="Est. cost a month")
    def monthly_cost(self, file: Any) -> str | None:
        return file.carrying.amount if file.carrying else None

    def signs(self, file: InstructionFile) -> int:
        return len(file.blocks)

    def missing_paths(self, file: InstructionFile) -> int:
        return len(file.dead_paths)
