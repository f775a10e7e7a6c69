"""The list of patterns. A pattern's own page is in `views`."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from unfold.views import ChangeList

from core.accounts.actors import actor_of
from core.errors import Refused
from core.pages.forms import require_valid
from core.pages.templatetags.signbook import ago
from core.repos.admin_base import ScopedAdmin
from core.repos.queries import visible_repositories
from core.text.wording import count, dollars, duration
from learnings.recorder.forms import DaysForm
from learnings.recorder.models import CATEGORY_CHOICES, Cascade, Pattern, PatternState
from learnings.recorder.patterns import charts, curation, relatives, search, sign_links


class ProtocolErrorFilter(admin.SimpleListFilter):
    """They are left out by default, except from a search."""

    title = "tools' own errors"
    parameter_name = "tool_errors"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("on", "Shown")]

    def choices(self, changelist: Any) -> Any:
        default, shown = super().choices(changelist)
        return [default | {"display": "Hidden"}, shown]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() or request.GET.get("q"):
            return queryset
        lookup = "pk__in" if queryset.model is Pattern else "pattern__in"
        return queryset.exclude(**{lookup: Pattern.objects.filter(search.protocol_errors(True))})


class CategoryFilter(admin.SimpleListFilter):
    title = parameter_name = "category"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return CATEGORY_CHOICES

    def queryset(self, request: HttpRequest, queryset: QuerySet[Pattern]) -> QuerySet[Pattern]:
        return queryset.filter(search.in_category(category)) if (category := self.value()) else queryset


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return PatternState.choices

    def choices(self, changelist: Any) -> Any:
        default, *states = super().choices(changelist)
        return [default | {"display": "Any but muted"}, *states]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Pattern]) -> QuerySet[Pattern]:
        return queryset.filter(search.IN_STATE.get(self.value() or "", Q(pk=None)))


class PatternList(ChangeList):
    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        """`PatternAdmin.get_queryset` reads the days, which change the counts too, and `order`."""
        found = super().get_filters_params(params)
        return {name: value for name, value in found.items() if name not in (*DaysForm.base_fields, "order")}

    def get_results(self, request: HttpRequest) -> None:
        """Adds what each row shows, in a few queries for the whole page."""
        super().get_results(request)
        patterns = list(self.result_list)
        sparklines = charts.sparklines(patterns)
        elsewhere = relatives.other_repositories(patterns, visible_repositories(request))
        signs = sign_links.signs_of([pattern.pk for pattern in patterns])
        cascades = Cascade.objects.filter(pattern__in=patterns, cleared_at=None)
        cascading = set(cascades.values_list("pattern", flat=True))
        days = {name: request.GET[name] for name in DaysForm.base_fields if request.GET.get(name)}
        self.has_active_filters |= bool(days)
        for pattern in patterns:
            pattern.days = days
            pattern.sparkline, pattern.elsewhere = sparklines[pattern.pk], elsewhere[pattern.pk]
            pattern.linked_signs, pattern.is_cascading = signs.get(pattern.pk, []), pattern.pk in cascading


class PatternAdmin(ScopedAdmin):
    opens_own_page = True
    empty_message = (
        "Similar failures become a pattern as they arrive: from imported sessions, the hook, record files "
        "in a repository, or `signbook records add`. The tools' own errors are hidden until you ask for them."
    )
    list_before_template: Any = "recorder/parts/days.html"
    list_display = ["pattern", "history", "sessions", "failures", "cost", "time", "last", "condition"]
    list_filter = [StateFilter, CategoryFilter, ProtocolErrorFilter]
    list_select_related = ["repository"]
    list_per_page = 25
    search_fields = ["name", "masked", "prevention_rule"]
    actions = ["merge"]

    class Media:
        css = {"all": ["recorder/recorder.css"]}

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return PatternList

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        days = DaysForm(request.GET)
        require_valid(days)
        patterns = super().get_queryset(request).filter(occurrences__gt=0)
        counted = search.with_counts(patterns, search.within(**days.cleaned_data))
        # A link cannot name a column by its number, as reviewers have one more. It names an order instead.
        first = search.ORDERS.get(request.GET.get("order") or "sessions", "-failures")
        return counted.order_by(first, "-failures", "-last_seen")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        has_checkboxes = bool(self.get_actions(request))
        cost_column = self.list_display.index("cost") + has_checkboxes
        context: dict[str, Any] = {"days": DaysForm(request.GET), "cost_column": cost_column}
        return super().changelist_view(request, context)

    def pattern(self, pattern: Pattern) -> str:
        return render_to_string("recorder/parts/pattern_cell.html", {"pattern": pattern})

    @admin.display(description="Last 12 weeks")
    def history(self, pattern: Any) -> str:
        return render_to_string("recorder/parts/sparkline.html", {"sparkline": pattern.sparkline})

    @admin.display(ordering="-sessions")
    def sessions(self, pattern: Any) -> str:
        return f"{pattern.sessions:,}"

    @admin.display(ordering="-failures")
    def failures(self, pattern: Any) -> str:
        return f"{pattern.failures:,}"

    @admin.display(description="Est. cost", ordering=search.ORDERS["cost"])
    def cost(self, pattern: Any) -> str | None:
        if pattern.lost_usd is None:
            return None
        link = reverse("agents:failures", query={"pattern": pattern.pk, **pattern.days})
        return format_html('<a class="sb-link" href="{}">{}</a>', link, dollars(pattern.lost_usd))

    @admin.display(description="Est. time", ordering=search.ORDERS["time"])
    def time(self, pattern: Any) -> str | None:
        return duration(pattern.lost_seconds) if pattern.lost_seconds else None

    @admin.display(description="Last seen", ordering="-last_seen")
    def last(self, pattern: Pattern) -> str:
        return ago(pattern.last_seen)

    @admin.display(description="State")
    def condition(self, pattern: Pattern) -> str:
        return render_to_string("recorder/parts/state.html", {"pattern": pattern})

    @admin.action(description="Merge into one pattern", permissions=["review"])
    def merge(self, request: HttpRequest, patterns: QuerySet[Pattern]) -> HttpResponse:
        """Merges them into the unmuted, named one with the most failures."""
        if not (chosen := list(patterns)):
            raise Refused("These patterns have been merged already.")
        target = max(chosen, key=lambda pattern: (not pattern.muted, bool(pattern.name), pattern.occurrences))
        settled = curation.merge(target, chosen, by=actor_of(request))
        merged = count(len(chosen), "pattern")
        messages.success(request, f"Merged {merged}. Their future failures come here too.")
        if settled:
            messages.warning(request, " ".join(settled))
        return redirect(target)
