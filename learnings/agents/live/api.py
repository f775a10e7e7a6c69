from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_contributor
from core.repos.queries import visible_repository
from core.text.decoding import storable
from learnings.agents.guards import serving
from learnings.agents.live import hints, services
from learnings.agents.models import Loaded
from learnings.agents.protocol import NAME_CHARS, LiveFailure
from learnings.agents.sessions.schemas import described_body, read_body
from learnings.recorder.records.recording import find_record

router = Router()

Names = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=services.MOST_NOTED)]


class LoadedSigns(Schema):
    signs: Names = []
    files: Names = []
    from_start: bool = False
    """True if these are all that the session had at its start."""


class LoadedIn(LoadedSigns):
    session: str = Field(min_length=1, max_length=NAME_CHARS)
    sees_bullets: bool = False
    """True if `signs` includes those that are written as one bullet."""


@router.post(
    "/repos/{name}/hook/failures", response={201: services.Reply}, openapi_extra=described_body(LiveFailure)
)
def report_failure(request: HttpRequest, name: str) -> Status[services.Reply]:
    """Records a failed tool call, and answers with the reviewed signs for it and any cascade."""
    repository = visible_repository(request, name)
    require_contributor(actor_of(request))
    live = read_body(request.body, LiveFailure, "a failure as the hook reports it")
    return Status(201, services.report_failure(repository, live, by=actor_of(request)))


@router.post("/repos/{name}/hook/loaded", response=LoadedSigns)
def note_loaded(request: HttpRequest, name: str, body: LoadedIn) -> Loaded:
    """Adds to the signs and instruction files that a session is known to have had."""
    repository = visible_repository(request, name)
    return services.note_loaded(repository, **body.model_dump(), by=actor_of(request))


@router.get("/repos/{name}/hook/guards", response=serving.GuardsForHook)
def get_guards_for_hook(request: HttpRequest, name: str) -> serving.GuardsForHook:
    """The guards in force, which the hook keeps a copy of."""
    return serving.guards_for_hook(visible_repository(request, name))


@router.post("/repos/{name}/hook/hits", response=serving.Counted)
def report_hit(request: HttpRequest, name: str, body: serving.HitReport) -> serving.Counted:
    """Counts a reminder, a stop or a lift. Sending it again changes nothing."""
    return serving.count_hit(visible_repository(request, name), body, by=actor_of(request))


@router.get("/repos/{name}/advice", response=list[hints.Advice])
@paginate
def list_advice(request: HttpRequest, name: str, q: str = "", record: str = "") -> list[hints.Advice]:
    """Reviewed signs only: those for a record's failure, or those that quote `q` or hold its words."""
    repository = visible_repository(request, name)
    if record:
        return hints.advice_for_record(find_record(repository, storable(record)))
    words = storable(q)[: hints.LONGEST_ERROR]
    for_error = hints.advice_for(repository, hints.Failed.of("", words)) if words.strip() else []
    return list(dict.fromkeys(for_error + hints.search_advice(repository, words)))
