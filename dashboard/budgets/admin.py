"""Where admins set and remove budgets. Members see them in the report `budgets`."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from unfold.widgets import UnfoldAdminSelectWidget

from claudestep.models import Project
from core.accounts.actors import actor_of
from core.accounts.admin_base import ManagedByAdmins
from core.accounts.models import Team, User
from core.pages.templatetags.signbook import badge
from core.repos.models import Repository
from core.text.wording import at_least, dollars
from dashboard.budgets.models import Budget
from dashboard.budgets.services import remove_budget, set_budget
from dashboard.budgets.usage import budget_usages
from dashboard.rollups.periods import Period
from learnings.agents.protocol import Agent

TONES = {0: "good", 80: "warning", 100: "bad"}


def _subjects() -> list[tuple[str, str]]:
    """A choice is `repo/project` or `/kind/name`. No repository has a slash."""
    projects = Project.objects.values_list("repository__name", "name")
    names = [*Repository.objects.values_list("name", flat=True), *map("/".join, projects)]
    others = {
        "team": Team.objects.values_list("group__name", flat=True),
        "agent": list(Agent),
        "person": User.objects.filter(is_active=True).values_list("username", flat=True),
    }
    return [
        ("", "everything"),
        *((name, name) for name in sorted(names)),
        *((f"/{kind}/{name}", f"{kind} {name}") for kind, found in others.items() for name in sorted(found)),
    ]


def _names_in(choice: str) -> dict[str, str]:
    repo, _, rest = choice.partition("/")
    kind, _, name = rest.partition("/")
    return {kind: name} if rest and not repo else {"repo": repo, "project": rest}


class NewBudgetForm(forms.ModelForm):  # type: ignore[type-arg]
    subject = forms.ChoiceField(
        label="Budget for",
        choices=_subjects,
        required=False,
        widget=UnfoldAdminSelectWidget,
        help_text="If it has a budget already, this one replaces it.",
    )


@admin.register(Budget)
class BudgetAdmin(ManagedByAdmins):
    empty_message = (
        "A budget is a monthly limit for a project, repository, team, person or agent, or for everything. "
        "It stops no agent: channels under **Alerts** are told at 80% and 100%."
    )
    list_display = ["budget_for", "amount", "usage"]
    list_select_related = ["repository", "project", "team__group", "person"]
    search_fields = ["repository__name", "project__name", "team__group__name", "person__username", "agent"]
    ordering = ["repository__name", "project__name"]
    fields = ["monthly_usd"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.fields if obj else ["subject", *self.fields]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **kwargs | ({} if obj else {"form": NewBudgetForm}))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        everything = list(Repository.objects.values_list("pk", flat=True))
        usages = budget_usages(
            everything, Period.month_of(timezone.localdate()), overall=True, by=actor_of(request)
        )
        by_key = {usage.budget.pk: usage for usage in usages}
        for budget in changelist.result_list:
            budget.usage = by_key[budget.pk]
        return changelist

    def budget_for(self, budget: Budget) -> str:
        return str(budget)

    @admin.display(description="A month", ordering="monthly_usd")
    def amount(self, budget: Budget) -> str:
        return dollars(budget.monthly_usd)

    @admin.display(description="Spent this month")
    def usage(self, budget: Any) -> str:
        spent = budget.usage.spent_usd
        share = (
            "" if spent is None else badge(f"{int(budget.usage.share * 100)}%", TONES[budget.usage.threshold])
        )
        has_work = spent is not None or budget.usage.is_unknown
        text = at_least(spent, budget.usage.lower_bounds > 0) if has_work else "nothing"
        return format_html('<a class="sb-link" href="{}">{}</a> {}', budget.report_url, text, share)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        names = obj.names if change else _names_in(form.cleaned_data["subject"])
        obj.pk = set_budget(obj.monthly_usd, **names, by=actor_of(request)).pk
        obj.refresh_from_db()

    def delete_model(self, request: HttpRequest, obj: Budget) -> None:
        remove_budget(**obj.names, by=actor_of(request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Budget]) -> None:
        for budget in queryset:
            self.delete_model(request, budget)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_dbfield(db_field, request, label="Dollars a month", **kwargs)

    def log_addition(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """The services write the audit trail."""

    log_change = log_deletions = log_addition
