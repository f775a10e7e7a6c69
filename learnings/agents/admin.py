from typing import Any

from django.contrib import admin
from django.db.models import BigIntegerField, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils import formats, timezone
from django.utils.html import format_html, format_html_join

from core.accounts.actors import actor_of
from core.accounts.admin_base import ManagedByAdmins
from core.pages.templatetags.signbook import badge
from core.repos.admin_base import ScopedAdmin
from core.repos.queries import visible_repositories
from core.text.wording import dollars
from learnings.agents.cost import services
from learnings.agents.models import Price, Session
from learnings.agents.protocol import Kind
from learnings.agents.sessions import queries
from learnings.agents.sessions.views import TONES, list_summary


class ModelFilter(admin.SimpleListFilter):
    title = "model"
    parameter_name = "model"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in queries.models_used(visible_repositories(request))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        model = self.value()
        return queries.using_model(queryset, model) if model else queryset


class FailureFilter(admin.SimpleListFilter):
    title = "failures"
    parameter_name = "failures"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("real", "Real failures"),
            ("check", "Red checks"),
            ("blocked", "Blocks"),
            ("none", "None of these"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "none":
            return queryset.filter(failures_real=0, failures_check=0, failures_blocked=0)
        return (
            queryset.filter(**{f"failures_{self.value()}__gt": 0}) if self.value() in list(Kind) else queryset
        )


@admin.register(Session)
class SessionAdmin(ScopedAdmin):
    opens_own_page = True
    empty_message = (
        "Import the transcripts that Claude Code has kept, to see what sessions cost, where they failed, "
        "and signs drafted from their fixes."
    )
    list_before_template: Any = "agents/summary.html"
    list_after_template: Any = "agents/how_to_import.html"
    list_display = ["session", "repository", "started", "work", "cost", "failed_calls"]
    list_filter = ["started_at", ModelFilter, FailureFilter, "headless", "unpriced"]
    list_select_related = ["repository"]
    search_fields = ["^key", "branch", "=run_id", "=pull_request"]
    search_help_text = "Session id, branch, pull request or run"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        response = super().changelist_view(request, {"title": "Sessions", **(extra_context or {})})
        if isinstance(response, TemplateResponse) and "cl" in (context := response.context_data or {}):
            context |= list_summary(request, context["cl"].queryset)
        return response

    @admin.display(ordering="key")
    def session(self, session: Session) -> str:
        return format_html(
            '<span class="sb-mono sb-link">{}</span> {}',
            session,
            badge("headless") if session.headless else "",
        )

    @admin.display(ordering="started_at")
    def started(self, session: Session) -> str:
        return formats.date_format(timezone.localtime(session.started_at), "j M Y, H:i")

    @admin.display(description="Branch", ordering="branch")
    def work(self, session: Session) -> str:
        return format_html(
            "{} {}", session.branch, badge(f"#{session.pull_request}", "info") if session.pull_request else ""
        )

    @admin.display(ordering=Coalesce("cost_usd", -1, output_field=BigIntegerField()))
    def cost(self, session: Session) -> str:
        known = "" if session.unpriced and session.cost_usd is None else dollars(session.cost_usd)
        return format_html("{} {}", known, badge("unpriced", "warning") if session.unpriced else "")

    @admin.display(description="Failures", ordering="failures_real")
    def failed_calls(self, session: Session) -> str:
        counts = session.failure_counts
        return format_html_join(
            " ",
            "{}",
            (
                [badge(f"{counts[kind]} {kind}", tone)]
                for kind, tone in TONES.items()
                if tone and counts[kind]
            ),
        )


@admin.register(Price)
class PriceAdmin(ManagedByAdmins):
    empty_message = (
        "Anthropic's published prices apply. Add a price for a model that shows as unpriced, or one that you "
        "pay less for. Every session's cost is then worked out again."
    )
    form = services.PriceForm
    list_before_template: Any = "agents/recompute.html"
    list_display = ["model", "price"]

    def price(self, price: Price) -> str:
        return services.describe(price)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        services.save_price(obj, by=actor_of(request))

    def delete_model(self, request: HttpRequest, obj: Price) -> None:
        services.remove_price(obj.model, by=actor_of(request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Price]) -> None:
        for price in queryset:
            self.delete_model(request, price)

    def log_addition(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """The services write the audit trail."""

    log_change = log_deletions = log_addition
