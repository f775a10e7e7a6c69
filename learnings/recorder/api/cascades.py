from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Schema
from ninja.pagination import paginate

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories
from learnings.recorder import curation, queries, replies
from learnings.recorder.api.schemas import ListedCascade
from learnings.recorder.configuring import configure, settings_of
from learnings.recorder.models import Cascade, CascadeAction, HookAction, Recorder
from learnings.recorder.replies import Json

router = Router()


class RecorderSettings(Schema):
    """In a change, whatever is left out keeps its value."""

    threshold: int | None = None
    window_stories: int | None = None
    window_minutes: int | None = None
    action: CascadeAction | None = None
    hook_action: HookAction | None = None
    publish: bool | None = None


@router.get("/cascades", response=list[ListedCascade])
@paginate
def list_cascades(request: HttpRequest, repo: str = "", cleared: bool = False) -> QuerySet[Cascade]:
    """The open ones, or with `cleared=true` the others."""
    return queries.cascades_in(queries.chosen(request, repo)).filter(cleared_at__isnull=not cleared)


@router.get("/cascades/{int:cascade_id}")
def get_cascade(request: HttpRequest, cascade_id: int) -> Json:
    visible = visible_repositories(request)
    return replies.cascade_reply(queries.find_cascade(visible, cascade_id), visible)


@router.post("/cascades/{int:cascade_id}/dismiss")
def dismiss_cascade(request: HttpRequest, cascade_id: int) -> Json:
    curation.dismiss(queries.find_cascade(visible_repositories(request), cascade_id), by=actor_of(request))
    return get_cascade(request, cascade_id)


@router.get("/repos/{name}/recorder", response=RecorderSettings)
def get_recorder_settings(request: HttpRequest, name: str) -> Recorder:
    return settings_of(visible_repositories(request).named(name))


@router.patch("/repos/{name}/recorder", response=RecorderSettings)
def change_recorder_settings(request: HttpRequest, name: str, body: RecorderSettings) -> Recorder:
    return configure(visible_repositories(request).named(name), body.model_dump(), by=actor_of(request))
