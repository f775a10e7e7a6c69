from typing import Annotated, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import BeforeValidator

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories
from learnings.recorder import curation, queries, ranking, replies
from learnings.recorder.api.schemas import ListedPattern, PatternsOut
from learnings.recorder.formats.schema import Category, Classification
from learnings.recorder.models import Pattern, PatternState
from learnings.recorder.replies import Json

router = Router()


class Ranking(Schema):
    # The documented URL has each parameter, with or without a value.
    scope: Literal["project", "cross-project", ""] = "project"
    category: Category | Literal[""] = ""
    limit: Annotated[
        int, Field(ge=1, le=1000), BeforeValidator(lambda value: 10 if value == "" else value)
    ] = 10


class Search(Schema):
    repo: str = ""
    q: str = ""
    category: Category | Literal[""] = ""
    state: PatternState | Literal[""] = ""
    order: Literal["", "recent", "new"] = ""


class MergeIn(Schema):
    patterns: list[int] = Field(max_length=100)


class SplitIn(Schema):
    name: str
    records: list[str] = Field([], max_length=1000)
    fingerprints: list[str] = Field([], max_length=1000)


@router.get("/repos/{name}/patterns", response=PatternsOut)
def get_patterns(request: HttpRequest, name: str, asked: Query[Ranking]) -> Json:
    """Most occurrences first. `cross-project` adds up every repository that you may see, and imports."""
    visible = visible_repositories(request)
    repository = visible.named(name)
    if asked.scope == "cross-project":
        rows = ranking.cross_project_patterns(repository, visible, category=asked.category, limit=asked.limit)
    else:
        rows = ranking.project_patterns(repository, category=asked.category, limit=asked.limit)
    return {"patterns": rows}


@router.get("/patterns", response=list[ListedPattern])
@paginate
def search_patterns(request: HttpRequest, asked: Query[Search]) -> QuerySet[Pattern]:
    """Muted patterns are listed only with `state=muted`."""
    return queries.search_patterns(
        queries.chosen(request, asked.repo),
        text=asked.q,
        category=asked.category,
        state=asked.state,
        order=asked.order,
    )


@router.get("/patterns/{int:pattern_id}")
def get_pattern(request: HttpRequest, pattern_id: int) -> Json:
    return replies.pattern_reply(_find(request, pattern_id), visible_repositories(request))


@router.patch("/patterns/{int:pattern_id}")
def describe_pattern(request: HttpRequest, pattern_id: int, body: Classification) -> Json:
    """`pattern` renames it. A field that is left out stays, and null clears one."""
    curation.describe(_find(request, pattern_id), body, by=actor_of(request))
    return get_pattern(request, pattern_id)


@router.post("/patterns/{int:pattern_id}/mute")
def mute_pattern(request: HttpRequest, pattern_id: int) -> Json:
    curation.set_muted(_find(request, pattern_id), True, by=actor_of(request))
    return get_pattern(request, pattern_id)


@router.post("/patterns/{int:pattern_id}/unmute")
def unmute_pattern(request: HttpRequest, pattern_id: int) -> Json:
    curation.set_muted(_find(request, pattern_id), False, by=actor_of(request))
    return get_pattern(request, pattern_id)


@router.post("/patterns/{int:pattern_id}/merge")
def merge_patterns(request: HttpRequest, pattern_id: int, body: MergeIn) -> Json:
    """Merges the listed patterns into this one. `notes` says how their differences were settled."""
    sources = [_find(request, source) for source in body.patterns]
    settled = curation.merge(_find(request, pattern_id), sources, by=actor_of(request))
    return get_pattern(request, pattern_id) | {"notes": settled}


@router.post("/patterns/{int:pattern_id}/split", response={201: Json})
def split_pattern(request: HttpRequest, pattern_id: int, body: SplitIn) -> Status[Json]:
    """Returns the new pattern."""
    branch = curation.split(
        _find(request, pattern_id),
        body.name,
        records=body.records,
        fingerprints=body.fingerprints,
        by=actor_of(request),
    )
    return Status(201, get_pattern(request, branch.pk))


def _find(request: HttpRequest, pattern_id: int) -> Pattern:
    return queries.find_pattern(visible_repositories(request), pattern_id)
