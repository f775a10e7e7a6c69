from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router
from ninja.pagination import paginate

from core.repos.queries import visible_repositories
from learnings.agents.guards.counts import HitCounts, guards_with_counts, open_suggestions
from learnings.signs.guards.models import Suggestion
from learnings.signs.schemas import GuardOut, SuggestionOut, describe_guard

router = Router()


class CountedGuard(GuardOut):
    repository: str
    id: str
    """The sign's."""
    title: str
    hits: HitCounts


class ListedSuggestion(SuggestionOut):
    repository: str = Field(validation_alias="sign.repository.name")
    id: str = Field(validation_alias="sign.ref")
    title: str = Field(validation_alias="sign.title")


@router.get("/guards", response=list[CountedGuard])
@paginate
def list_guards(request: HttpRequest, repo: str = "") -> list[dict[str, Any]]:
    """Each guard, and how often it has stopped a command, reminded an agent or been lifted."""
    return [
        describe_guard(guard)
        | {"repository": guard.sign.repository.name, "id": guard.sign.ref, "title": guard.sign.title}
        | {"hits": counts}
        for guard, counts in guards_with_counts(visible_repositories(request).narrowed_to(repo))
    ]


@router.get("/guards/suggested", response=list[ListedSuggestion])
@paginate
def list_suggested_guards(request: HttpRequest, repo: str = "") -> QuerySet[Suggestion]:
    return open_suggestions(visible_repositories(request).narrowed_to(repo))
