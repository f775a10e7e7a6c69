import re
from typing import Any

from django.contrib import admin
from django.db.models import Exists, F, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import formats, timezone
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from core.accounts.actors import actor_of
from core.accounts.admin_base import ManagedByAdmins
from core.accounts.models import Team, User
from core.pages.templatetags.signbook import badge
from core.repos.admin_base import ScopedAdmin
from core.repos.queries import visible_repositories
from core.text.hidden import reveal
from core.text.wording import count, dollars
from learnings.agents.cost import services
from learnings.agents.explain.sessions import drivers
from learnings.agents.models import LONG, Price, Session
from learnings.agents.protocol import Kind
from learnings.agents.sessions import people, queries
from learnings.agents.sessions.views import CLASS_NOUNS, TONES, list_summary

PULL_REQUEST_MARK = re.compile(r"(?<!\S)#(?=\d)")


class ModelFilter(admin.SimpleListFilter):
    title = "model"
    parameter_name = "model"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in queries.models_used(visible_repositories(request))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        model = self.value()
        return queries.using_model(queryset, model) if model else queryset


class TeamFilter(admin.SimpleListFilter):
    title = parameter_name = "team"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        names = sorted(Team.objects.values_list("group__name", flat=True), key=people.by_name)
        return [(name, name) for name in (*names, people.CI, people.NOBODY)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        name = self.value()
        return people.of_team(queryset, name) if name else queryset


class PersonFilter(admin.SimpleListFilter):
    title = parameter_name = "person"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        theirs = model_admin.get_queryset(request).filter(person=OuterRef("pk"))
        names = sorted(
            User.objects.filter(Exists(theirs)).values_list("username", flat=True), key=people.by_name
        )
        shown = [name for name in names if people.shown_name(name, actor_of(request)) == name]
        return [(name, name) for name in (*shown, people.CI, people.NOBODY)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        name = self.value()
        return people.of_person(queryset, name, by=actor_of(request)) if name else queryset


class FailureFilter(admin.SimpleListFilter):
    title = "failures"
    parameter_name = "failures"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("real", "Mistakes"),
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


class LongFilter(admin.SimpleListFilter):
    title = "length"
    parameter_name = "long"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Long, with a large context")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(LONG) if self.value() else queryset


@admin.register(Session)
class SessionAdmin(ScopedAdmin):
    opens_own_page = True
    empty_message = (
        "Import the transcripts that Claude Code and Codex have kept, to see what sessions cost, "
        "where they failed, and signs drafted from their fixes."
    )
    list_before_template: Any = "agents/summary.html"
    list_after_template: Any = "agents/how_to_import.html"
    list_display = ["session", "repository", "started", "cost", "driven_by", "failed_calls"]
    list_filter = [
        "started_at",
        TeamFilter,
        PersonFilter,
        "agent",
        ModelFilter,
        FailureFilter,
        LongFilter,
        "headless",
        "unpriced",
    ]
    show_facets = admin.ShowFacets.NEVER  # They would count the failing sessions of each person.
    list_select_related = ["repository"]
    search_fields = ["^key", "title", "branch", "=run_id", "=pull_request"]
    search_help_text = "Session id, title, branch, pull request or run"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        with_failures = self._counts_failures(request)
        if not with_failures and any(name.startswith("failures") for name in request.GET):
            return self._without_failure_filters(request)
        response = super().changelist_view(request, {"title": "Sessions", **(extra_context or {})})
        if isinstance(response, TemplateResponse) and "cl" in (context := response.context_data or {}):
            context |= list_summary(request, context["cl"].queryset, with_failures=with_failures)
            context["cost_column"] = context["cl"].list_display.index("cost")
        return response

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        """A session's name has its pull request as "#12", so that finds it too."""
        return super().get_search_results(request, queryset, PULL_REQUEST_MARK.sub("", search_term))

    def get_list_display(self, request: HttpRequest) -> Any:
        hidden = [] if self._counts_failures(request) else ["failed_calls"]
        return [column for column in super().get_list_display(request) if column not in hidden]

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        hidden = [] if self._counts_failures(request) else [FailureFilter]
        return [one for one in super().get_list_filter(request) if one not in hidden]

    def lookup_allowed(self, lookup: str, value: Any, request: HttpRequest | None = None) -> bool:
        """Django would take any column from the address, such as `person_id`, past the filters' checks."""
        is_past_a_filter = lookup.startswith(("person", "team")) and lookup not in ("person", "team")
        return not is_past_a_filter and super().lookup_allowed(lookup, value, request)

    def _counts_failures(self, request: HttpRequest) -> bool:
        person, team = request.GET.get("person"), request.GET.get("team")
        return not people.singles_out_a_person(self.get_queryset(request), person=person, team=team)

    def _without_failure_filters(self, request: HttpRequest) -> HttpResponse:
        self.message_user(request, "Failures are never counted by person, so that filter was removed.")
        kept = {name: values for name, values in request.GET.lists() if not name.startswith("failures")}
        return redirect(f"{request.path}?{urlencode(kept, doseq=True)}")

    @admin.display(ordering="branch")
    def session(self, session: Session) -> str:
        return format_html(
            '<span class="sb-link">{}</span> {}',
            reveal(session.work),
            badge("headless") if session.headless else "",
        )

    @admin.display(ordering="started_at")
    def started(self, session: Session) -> str:
        return formats.date_format(timezone.localtime(session.started_at), "j M Y, H:i")

    @admin.display(ordering=F("cost_usd").desc(nulls_last=True))
    def cost(self, session: Session) -> str:
        known = "" if session.unpriced and session.cost_usd is None else dollars(session.cost_usd)
        known = f"at least {known}" if session.lower_bound and session.cost_usd else known
        return format_html("{} {}", known, badge("unpriced", "warning") if session.unpriced else "")

    def driven_by(self, session: Session) -> str:
        return next((f"{row.label}, {row.share:.0%}" for row in drivers(session)), "")

    @admin.display(description="Failures", ordering="-failures_real")
    def failed_calls(self, session: Session) -> str:
        counts = session.failure_counts
        badges = (
            [badge(count(counts[kind], CLASS_NOUNS[kind]), tone)]
            for kind, tone in TONES.items()
            if tone and counts[kind]
        )
        return format_html('<span class="sb-row">{}</span>', format_html_join(" ", "{}", badges))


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
