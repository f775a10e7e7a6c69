"""The routes for records, epics, patterns, cascades, settings and exports."""

from datetime import date
from typing import Annotated, Literal
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status
from ninja.pagination import paginate
from ninja.params.functions import Header
from pydantic import BeforeValidator

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories, visible_repository
from core.text.decoding import storable
from learnings.recorder import queries, schemas
from learnings.recorder.formats.exchange import Export, merge_exports
from learnings.recorder.formats.schema import (
    Category,
    Classification,
    ReportedClassification,
    ReportedFailure,
    ReportedResolution,
)
from learnings.recorder.models import (
    Cascade,
    CascadeAction,
    ClassificationField,
    HookAction,
    Pattern,
    PatternState,
    Record,
    Recorder,
)
from learnings.recorder.patterns import curation, ranking, search, sharing
from learnings.recorder.patterns.search import Order, PatternSearch
from learnings.recorder.queries import chosen
from learnings.recorder.records import recording
from learnings.recorder.records.storage import NewFailure
from learnings.recorder.schemas import (
    AggregateOut,
    Json,
    ListedCascade,
    ListedEpic,
    ListedPattern,
    ListedRecord,
    PatternsOut,
    RecordedOut,
    RecordOut,
)
from learnings.recorder.settings import configure, settings_of

router = Router()

IdempotencyKey = Annotated[str, Header(alias="Idempotency-Key")]


class FailureIn(Schema):
    failure: ReportedFailure


class ResolutionIn(Schema):
    resolution: ReportedResolution


class ClassificationIn(Schema):
    classification: ReportedClassification = Field(default_factory=ReportedClassification)
    clear: list[ClassificationField] = Field([], description="Fields to empty. Null leaves a field as it is.")


@router.post("/repos/{name}/records", response={201: RecordedOut}, exclude_unset=True)
def record_failure(
    request: HttpRequest, name: str, body: FailureIn, key: IdempotencyKey = ""
) -> Status[Json]:
    """A resend with the same `Idempotency-Key` returns the first record. Another failure is refused."""
    actor = actor_of(request)
    # Two clients may well both count from 1, and two tokens may have one name.
    sender = f"{actor.token.pk}/token" if actor.token else actor.name
    report = NewFailure(
        body.failure, key=key and f"{sender}: {key}", former_key=key and f"{actor.name}: {key}"
    )
    recorded = recording.record_failure(visible_repository(request, name), report, by=actor)
    return Status(201, schemas.recorded_reply(recorded, actor))


@router.get("/repos/{name}/records", response=list[ListedRecord])
@paginate
def list_records(
    request: HttpRequest,
    name: str,
    epic: str = "",
    pattern: int | None = None,
    protocol_error: bool | None = None,
) -> QuerySet[Record]:
    """Oldest first."""
    return queries.records_in(
        chosen(request, name), epic=storable(epic), pattern=pattern, protocol_error=protocol_error
    )


@router.get("/repos/{name}/unclassified", response=list[ListedRecord])
@paginate
def list_unclassified(
    request: HttpRequest, name: str, protocol_error: bool | None = None
) -> QuerySet[Record]:
    """The newest record of each pattern without a stated category."""
    return queries.unclassified(chosen(request, name), protocol_error=protocol_error)


@router.get("/repos/{name}/records/{record_id}", response=RecordOut, exclude_unset=True)
def get_record(request: HttpRequest, name: str, record_id: str) -> Json:
    return schemas.record_reply(_record(request, name, record_id))


@router.post("/repos/{name}/records/{record_id}/resolution", response=RecordOut, exclude_unset=True)
def record_resolution(request: HttpRequest, name: str, record_id: str, body: ResolutionIn) -> Json:
    record = _record(request, name, record_id)
    return schemas.record_reply(recording.record_resolution(record, body.resolution, by=actor_of(request)))


@router.post("/repos/{name}/records/{record_id}/classification", response=RecordOut, exclude_unset=True)
def classify(request: HttpRequest, name: str, record_id: str, body: ClassificationIn) -> Json:
    record = _record(request, name, record_id)
    return schemas.record_reply(
        recording.classify(record, body.classification, clear=body.clear, by=actor_of(request))
    )


@router.get("/repos/{name}/epics", response=list[ListedEpic])
@paginate
def list_epics(request: HttpRequest, name: str) -> list[queries.EpicRow]:
    return queries.epics_in(chosen(request, name))


@router.get("/repos/{name}/epics/{path:epic_id}", response=AggregateOut)
def aggregate(request: HttpRequest, name: str, epic_id: str) -> Json:
    return schemas.epic_reply(visible_repositories(request).named(name), storable(epic_id))


def _record(request: HttpRequest, name: str, record_id: str) -> Record:
    return recording.find_record(visible_repositories(request).named(name), record_id)


class Narrowing(Schema):
    since: date | None = Field(None, description="Count only the failures of this day and later.")
    until: date | None = Field(None, description="Count only the failures of this day and earlier.")
    protocol_error: bool | None = Field(None, description="Only the tools' own errors, or only the others.")


class Ranking(Narrowing):
    # The documented URL has each parameter, with or without a value.
    scope: Literal["project", "cross-project", ""] = "project"
    category: Category | Literal[""] = ""
    limit: Annotated[
        int, Field(ge=1, le=1000), BeforeValidator(lambda value: 10 if value == "" else value)
    ] = 10
    order: Literal["", "sessions", "cost", "time"] = ""


class Search(Narrowing):
    repo: str = ""
    q: str = ""
    category: Category | Literal[""] = ""
    state: PatternState | Literal[""] = ""
    order: Order = ""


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
    repository, wanted = visible.named(name), PatternSearch(**asked.model_dump())
    if asked.scope == "cross-project":
        rows = ranking.cross_project_patterns(repository, visible, wanted, limit=asked.limit)
    else:
        rows = ranking.project_patterns(repository, wanted, limit=asked.limit)
    return {"patterns": rows}


@router.get("/patterns", response=list[ListedPattern])
@paginate
def search_patterns(request: HttpRequest, asked: Query[Search]) -> QuerySet[Pattern]:
    """Muted patterns are listed only with `state=muted`."""
    return search.search_patterns(chosen(request, asked.repo), PatternSearch(**asked.model_dump()))


@router.get("/patterns/{int:pattern_id}")
def get_pattern(request: HttpRequest, pattern_id: int) -> Json:
    return schemas.pattern_reply(_pattern(request, pattern_id), visible_repositories(request))


@router.patch("/patterns/{int:pattern_id}")
def describe_pattern(request: HttpRequest, pattern_id: int, body: Classification) -> Json:
    """`pattern` renames it. A field that is left out stays, and null clears one."""
    curation.describe(_pattern(request, pattern_id), body, by=actor_of(request))
    return get_pattern(request, pattern_id)


@router.post("/patterns/{int:pattern_id}/mute")
def mute_pattern(request: HttpRequest, pattern_id: int) -> Json:
    curation.set_muted(_pattern(request, pattern_id), True, by=actor_of(request))
    return get_pattern(request, pattern_id)


@router.post("/patterns/{int:pattern_id}/unmute")
def unmute_pattern(request: HttpRequest, pattern_id: int) -> Json:
    curation.set_muted(_pattern(request, pattern_id), False, by=actor_of(request))
    return get_pattern(request, pattern_id)


@router.post("/patterns/{int:pattern_id}/merge")
def merge_patterns(request: HttpRequest, pattern_id: int, body: MergeIn) -> Json:
    """Merges the listed patterns into this one. `notes` says how their differences were settled."""
    sources = [_pattern(request, source) for source in body.patterns]
    settled = curation.merge(_pattern(request, pattern_id), sources, by=actor_of(request))
    return get_pattern(request, pattern_id) | {"notes": settled}


@router.post("/patterns/{int:pattern_id}/split", response={201: Json})
def split_pattern(request: HttpRequest, pattern_id: int, body: SplitIn) -> Status[Json]:
    """Returns the new pattern."""
    branch = curation.split(
        _pattern(request, pattern_id),
        body.name,
        records=body.records,
        fingerprints=body.fingerprints,
        by=actor_of(request),
    )
    return Status(201, get_pattern(request, branch.pk))


def _pattern(request: HttpRequest, pattern_id: int) -> Pattern:
    return queries.find_pattern(visible_repositories(request), pattern_id)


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
def list_cascades(
    request: HttpRequest, repo: str = "", cleared: bool = False, protocol_error: bool | None = None
) -> QuerySet[Cascade]:
    """The open ones, or with `cleared=true` the others."""
    cascades = queries.cascades_in(chosen(request, repo), protocol_error=protocol_error)
    return cascades.filter(cleared_at__isnull=not cleared)


@router.get("/cascades/{int:cascade_id}")
def get_cascade(request: HttpRequest, cascade_id: int) -> Json:
    visible = visible_repositories(request)
    return schemas.cascade_reply(queries.find_cascade(visible, cascade_id), visible)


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
