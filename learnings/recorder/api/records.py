from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate
from ninja.params.functions import Header

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories, visible_repository
from core.text.decoding import storable
from learnings.recorder import queries, recording, replies
from learnings.recorder.api.schemas import AggregateOut, ListedEpic, ListedRecord, RecordedOut, RecordOut
from learnings.recorder.formats.schema import ReportedClassification, ReportedFailure, ReportedResolution
from learnings.recorder.models import ClassificationField, Record
from learnings.recorder.queries import chosen
from learnings.recorder.replies import Json
from learnings.recorder.storing import Report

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
    visible, actor = visible_repositories(request), actor_of(request)
    # Two clients may well both count from 1, and two tokens may have one name.
    sender = f"{actor.token.pk}/token" if actor.token else actor.name
    report = Report(body.failure, key=key and f"{sender}: {key}", former_key=key and f"{actor.name}: {key}")
    recorded = recording.record_failure(visible_repository(request, name), report, by=actor)
    return Status(201, replies.recorded_reply(recorded, visible))


@router.get("/repos/{name}/records", response=list[ListedRecord])
@paginate
def list_records(
    request: HttpRequest, name: str, epic: str = "", pattern: int | None = None
) -> QuerySet[Record]:
    """Oldest first."""
    return queries.records_in(chosen(request, name), epic=storable(epic), pattern=pattern)


@router.get("/repos/{name}/unclassified", response=list[ListedRecord])
@paginate
def list_unclassified(request: HttpRequest, name: str) -> QuerySet[Record]:
    """The newest record of each pattern without a stated category."""
    return queries.unclassified(chosen(request, name))


@router.get("/repos/{name}/records/{record_id}", response=RecordOut, exclude_unset=True)
def get_record(request: HttpRequest, name: str, record_id: str) -> Json:
    return replies.record_reply(_find(request, name, record_id))


@router.post("/repos/{name}/records/{record_id}/resolution", response=RecordOut, exclude_unset=True)
def record_resolution(request: HttpRequest, name: str, record_id: str, body: ResolutionIn) -> Json:
    record = _find(request, name, record_id)
    return replies.record_reply(recording.record_resolution(record, body.resolution, by=actor_of(request)))


@router.post("/repos/{name}/records/{record_id}/classification", response=RecordOut, exclude_unset=True)
def classify(request: HttpRequest, name: str, record_id: str, body: ClassificationIn) -> Json:
    record = _find(request, name, record_id)
    return replies.record_reply(
        recording.classify(record, body.classification, clear=body.clear, by=actor_of(request))
    )


@router.get("/repos/{name}/epics", response=list[ListedEpic])
@paginate
def list_epics(request: HttpRequest, name: str) -> list[queries.EpicRow]:
    return queries.epics_in(chosen(request, name))


@router.get("/repos/{name}/epics/{path:epic_id}", response=AggregateOut)
def aggregate(request: HttpRequest, name: str, epic_id: str) -> Json:
    return replies.epic_reply(visible_repositories(request).named(name), storable(epic_id))


def _find(request: HttpRequest, name: str, record_id: str) -> Record:
    return recording.find_record(visible_repositories(request).named(name), record_id)
