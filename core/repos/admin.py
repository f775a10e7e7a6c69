from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html_join

from core.accounts.actors import actor_of
from core.accounts.admin_base import ReadOnlyAdmin
from core.pages.templatetags.signbook import ago, badge
from core.repos.admin_base import ScopedAdmin
from core.repos.models import Delivery, Repository, SourceFile
from core.repos.queries import health_of, visible_repositories, with_problem_count
from core.repos.sync.services import request_sync
from core.repos.tokens import admin as token_admin  # noqa: F401 - Django looks only in this file
from core.text.problems import describe
from core.text.wording import count


@admin.register(Repository)
class RepositoryAdmin(ReadOnlyAdmin):
    """Adding and changing run git, so they have pages of their own, outside the admin's transaction."""

    opens_own_page = True
    empty_message = "An admin connects one here, or with `signbook repo add URL_OR_PATH`."
    list_display = ["name", "url", "mode", "last_sync", "health"]
    list_filter = ["write_mode", "restricted"]
    search_fields = ["name", "url"]
    actions = ["sync"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Repository]:
        return with_problem_count(visible_repositories(request))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_administer_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("repository-connect")

    @admin.display(description="Write mode", ordering="write_mode")
    def mode(self, repository: Repository) -> str:
        return repository.write_mode

    @admin.display(ordering="synced_at")
    def last_sync(self, repository: Repository) -> str:
        return ago(repository.synced_at)

    def health(self, repository: Repository) -> str:
        health = health_of(repository)
        return badge(health.label, health.tone)

    @admin.action(description="Sync now", permissions=["review"])
    def sync(self, request: HttpRequest, repositories: QuerySet[Repository]) -> None:
        jobs = [request_sync(repository, by=actor_of(request)) for repository in repositories]
        self.message_user(request, f"Syncing {count(len(jobs), 'repository', 'repositories')}.")


@admin.register(SourceFile)
class SourceFileAdmin(ScopedAdmin):
    empty_message = "Files appear here once a repository has been synced."
    list_display = ["path", "repository", "branch", "summary", "problem_count", "read_at", "gone_at"]
    list_filter = ["source", ("gone_at", admin.EmptyFieldListFilter)]
    search_fields = ["path"]
    fields = ["path", "repository", "branch", "blob", "summary", "read_at", "gone_at", "problem_list"]

    @admin.display(description="Problems")
    def problem_list(self, file: SourceFile) -> str:
        lines = ([describe(file.path, problem["line"], problem["message"])] for problem in file.problems)
        return format_html_join("", "<p>{}</p>", lines) or "None"


@admin.register(Delivery)
class DeliveryAdmin(ScopedAdmin):
    empty_message = "Each commit that Signbook pushes appears here. Approve a sign to make the first."
    list_display = ["__str__", "repository", "subject", "error", "created_at"]
    list_filter = ["mode", "created_at"]
    search_fields = ["commit", "subject", "error"]
