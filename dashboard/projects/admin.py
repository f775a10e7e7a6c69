"""The lists of projects, tasks, pull requests and operations."""

import json
from typing import Any

from django.contrib import admin, messages
from django.db.models import F, QuerySet, Sum
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from claudestep.models import Operation, Project, PullRequest, Task
from claudestep.queries import with_progress
from claudestep.templatetags.claudestep import cost as cost_in_words
from claudestep.templatetags.claudestep import state_badges, status_badge
from core.accounts.admin_base import ReadOnlyInline
from core.pages.templatetags.signbook import ago, badge
from core.repos.admin_base import ScopedAdmin
from core.repos.github.links import web_url_of
from core.repos.queries import visible_repositories
from core.text.wording import dollars
from dashboard.projects import queries
from dashboard.rollups.services import out_of_date

DEAREST_FIRST = F("cost_usd").desc(nulls_last=True)


@admin.display(description="Cost", ordering=DEAREST_FIRST)
def cost(row: Any) -> str:
    return cost_in_words(row)


@admin.display(description="Cost", ordering=DEAREST_FIRST)
def reported_cost(operation: Any) -> str:
    """Strikes out an amount that is in no total, with the reason. Needs `with_is_replaced`."""
    reason = operation.get_left_out_display() or (
        "Its sessions count instead" if operation.is_replaced else ""
    )
    amount = dollars(operation.cost_usd)
    return format_html("<s>{}</s> {}", amount, badge(reason)) if reason else amount


@admin.display(description="Other fields in the file")
def other_fields(row: Task | PullRequest | Operation) -> str:
    if not row.unknown_fields:
        return "None"
    return format_html('<pre class="sb-pre">{}</pre>', json.dumps(row.unknown_fields, indent=2))


@admin.display(description="State", ordering="state")
def marks(pull: PullRequest) -> str:
    return state_badges(pull)


@admin.display(description="Opened", ordering="created_at")
def opened(pull: PullRequest) -> str:
    return ago(pull.created_at)


@admin.display(description="Workflow run", ordering="run_id")
def run(operation: Operation) -> str:
    if not operation.run_id:
        return "unknown"
    return link_to_github(operation.pull_request, f"actions/runs/{operation.run_id}", str(operation.run_id))


def link_to_github(pull: PullRequest, path: str, text: str) -> str:
    web_url = web_url_of(pull.project.repository)
    return format_html('<a class="sb-link" href="{}/{}">{}</a>', web_url, path, text) if web_url else text


NO_PROJECTS = (
    "Projects are read from `claude-chain/NAME/spec.md`, `claude-step/NAME/spec.md` and the "
    "`claudestep-metadata` branch. Connect a repository that has one."
)


class CostAdmin(ScopedAdmin):
    """For rows whose cost is read from the rollups."""

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, str] | None = None) -> Any:
        if out_of_date(visible_repositories(request)).exists():
            messages.info(request, "Something new is being added up. Reload in a moment to include its cost.")
        return super().changelist_view(request, extra_context)


class CostSourceFilter(admin.SimpleListFilter):
    title = "cost source"
    parameter_name = "cost_source__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(queries.SOURCES.items())

    def queryset(self, request: HttpRequest, pulls: QuerySet[Any]) -> QuerySet[Any]:
        known = queries.expenses().filter(source=self.value(), cost_usd__isnull=False)
        return pulls.filter(pk__in=known.values("pull")) if self.value() else pulls


class PullRequestInline(ReadOnlyInline):
    model = PullRequest
    fields = readonly_fields = ("number", "title", "marks", "reviewer", "opened", "cost")
    show_change_link = True

    marks = staticmethod(marks)
    opened = staticmethod(opened)
    cost = staticmethod(cost)

    def get_queryset(self, request: HttpRequest) -> QuerySet[PullRequest]:
        return queries.pulls_with_cost(PullRequest.objects.select_related("project"))


class OperationInline(ReadOnlyInline):
    model = Operation
    fields = readonly_fields = ("type", "model", "cost", "source", "run", "tokens_input", "tokens_output")
    show_change_link = True

    cost = staticmethod(reported_cost)
    run = staticmethod(run)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Operation]:
        operations = Operation.objects.select_related("pull_request__project__repository__github__connection")
        return queries.with_is_replaced(operations).order_by("created_at", "pk")


class ProjectAdmin(CostAdmin):
    opens_own_page = True
    empty_message = NO_PROJECTS
    list_display = ["name", "repository", "progress", "open_pull_requests", "cost"]
    list_filter = ["gone"]
    search_fields = ["name", "assignee"]

    cost = staticmethod(cost)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Project]:
        return queries.projects_with_cost(with_progress(super().get_queryset(request)))

    def progress(self, project: Project) -> str:
        return render_to_string("claudestep/progress.html", {"project": project})

    @admin.display(ordering="-open_count")
    def open_pull_requests(self, project: Any) -> int:
        return int(project.open_count)


class TaskAdmin(ScopedAdmin):
    empty_message = NO_PROJECTS
    repository_path = "project__repository"
    list_display = ["__str__", "project", "mark"]
    list_filter = ["status", "gone"]
    list_select_related = ["project"]
    search_fields = ["description", "project__name", "=hash"]
    fields = ["project", "index", "description", "mark", "ticked", "hash", "other_fields"]
    inlines = [PullRequestInline]

    other_fields = staticmethod(other_fields)

    @admin.display(description="Status", ordering="status")
    def mark(self, task: Task) -> str:
        return status_badge(task)


class PullRequestAdmin(CostAdmin):
    empty_message = (
        "Pull requests come from the `claudestep-metadata` branch, and from GitHub once it is connected."
    )
    repository_path = "project__repository"
    list_display = ["__str__", "project", "marks", "reviewer", "opened", "cost"]
    list_filter = ["state", CostSourceFilter, "orphan", "created_at"]
    list_select_related = ["project"]
    search_fields = ["title", "branch", "reviewer", "project__name", "=number"]
    fields = [
        ("link", "marks"),
        ("project", "task"),
        ("branch", "attempt"),
        ("reviewer", "all_assignees"),
        ("created_at", "closed_at"),
        ("cost", "from_github"),
        "sessions",
        "not_counted",
        "other_fields",
    ]
    inlines = [OperationInline]

    marks = staticmethod(marks)
    opened = staticmethod(opened)
    cost = staticmethod(cost)
    other_fields = staticmethod(other_fields)

    def get_queryset(self, request: HttpRequest) -> QuerySet[PullRequest]:
        return queries.pulls_with_cost(super().get_queryset(request))

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        """Adds its sessions here, since the page asks for each field several times."""
        if pull := super().get_object(request, object_id, from_field):
            charges = queries.expenses().filter(pull=pull, session__isnull=False).order_by("session")
            pull.session_costs = charges.values_list("session", "session__key").annotate(Sum("cost_usd"))
        return pull

    @admin.display(description="Sessions in its cost")
    def sessions(self, pull: Any) -> str:
        links = (
            (reverse("agents:session", args=[pk]), key[:8], dollars(cost))
            for pk, key, cost in pull.session_costs
        )
        return format_html_join("", '<p><a class="sb-link" href="{}">{}</a>: {}</p>', links) or "None"

    @admin.display(description="Pull request")
    def link(self, pull: PullRequest) -> str:
        return link_to_github(pull, f"pull/{pull.number}", str(pull))

    @admin.display(description="Ignored comments and artifacts")
    def not_counted(self, pull: PullRequest) -> str:
        return format_html_join("", "<p>{}: {}</p>", (pull.cost_notes or {}).items()) or "None"

    @admin.display(description="Assignees")
    def all_assignees(self, pull: PullRequest) -> str:
        return ", ".join(pull.assignees or []) or "-"


class OperationAdmin(ScopedAdmin):
    empty_message = "Cost comes from the metadata branch, or from run artifacts and cost comments on GitHub."
    repository_path = "pull_request__project__repository"
    list_display = ["type", "pull_request", "model", "cost", "source", "created_at"]
    list_filter = ["source", "left_out", "gone", "created_at"]
    list_select_related = ["pull_request"]
    search_fields = ["type", "model", "=run_id", "pull_request__project__name"]
    show_full_result_count = False
    fields = [
        ("pull_request", "run"),
        ("type", "model"),
        ("cost", "source"),
        ("tokens_input", "tokens_output"),
        ("tokens_cache_read", "tokens_cache_write"),
        ("created_at", "duration_seconds"),
        ("gone", "other_fields"),
    ]

    cost = staticmethod(reported_cost)
    run = staticmethod(run)
    other_fields = staticmethod(other_fields)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Operation]:
        return queries.with_is_replaced(super().get_queryset(request))
