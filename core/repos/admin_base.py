"""The base of every admin list whose rows belong to a repository."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.accounts.actors import actor_of
from core.accounts.admin_base import ReadOnlyAdmin
from core.repos.queries import visible_repositories


class VisibleRepositoryFilter(admin.SimpleListFilter):
    """Django's filter for a foreign key would list every repository, hidden ones too."""

    title = "repository"
    parameter_name = "repo"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.repository_path = model_admin.repository_path
        return list(visible_repositories(request).values_list("name", "name"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return (
            queryset.filter(**{f"{self.repository_path}__name": self.value()}) if self.value() else queryset
        )

    def has_output(self) -> bool:
        return True


class ScopedAdmin(ReadOnlyAdmin):
    """Shows only rows of repositories that the member may see, and offers a filter by repository."""

    repository_path = "repository"
    """The lookup from this model to its repository, such as "project__repository"."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request)
        if actor_of(request).is_admin:  # With the filter, SQLite sorts every row to find the first page.
            return rows
        return rows.filter(**{f"{self.repository_path}__in": visible_repositories(request)})

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [VisibleRepositoryFilter, *super().get_list_filter(request)]
