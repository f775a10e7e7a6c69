from uuid import UUID

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories
from learnings.recorder import sharing
from learnings.recorder.formats.exchange import Export, merge_exports
from learnings.recorder.replies import Json

router = Router()


class ExportsIn(Schema):
    exports: list[Export] = Field(min_length=1)


@router.get("/repos/{name}/patterns/export")
def export_patterns(request: HttpRequest, name: str) -> Json:
    # Dumped here, since the renderer would round the times that decide which snapshot is newer.
    return sharing.export_patterns(visible_repositories(request).named(name)).model_dump(mode="json")


@router.post("/repos/{name}/patterns/import")
def import_patterns(request: HttpRequest, name: str, body: Export) -> Json:
    """Lists the origins that were new or newer. Imported patterns show in the `cross-project` scope."""
    taken = sharing.import_patterns(visible_repositories(request).named(name), [body], by=actor_of(request))
    return {"imported": [{"id": one.id, "name": one.name, "patterns": len(one.patterns)} for one in taken]}


@router.delete("/repos/{name}/patterns/import/{origin}", response={204: None})
def forget_import(request: HttpRequest, name: str, origin: UUID) -> Status[None]:
    sharing.forget_import(visible_repositories(request).named(name), origin, by=actor_of(request))
    return Status(204, None)


@router.post("/patterns/merge")
def merge(request: HttpRequest, body: ExportsIn) -> Json:
    """Combines exports into one, and stores nothing."""
    return merge_exports(body.exports).model_dump(mode="json")
