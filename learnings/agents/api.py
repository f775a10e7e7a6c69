from typing import Literal

from django.db.models import QuerySet, Value
from django.http import HttpRequest
from ninja import Query, Router, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_contributor
from core.errors import NotFound
from core.jobs.models import Job
from core.repos.models import RepositoryQuerySet
from core.repos.queries import visible_repositories
from core.repos.schemas import JobOut
from learnings.agents.cost import services
from learnings.agents.cost.causes import CauseRow
from learnings.agents.drafts.proposals import known_of, take_proposal
from learnings.agents.drafts.services import draft_signs
from learnings.agents.explain.mistakes import FailureFilters
from learnings.agents.explain.schemas import CallOut, ListedFailure
from learnings.agents.explain.sessions import CallRow, by_cause, calls_of
from learnings.agents.models import Failure, Price, Receipt, Session
from learnings.agents.protocol import Drafted, Known, Proposed, SignProposal, Upload
from learnings.agents.sessions import queries, schemas, titles
from learnings.agents.sessions.schemas import described_body, read_body
from learnings.agents.sessions.uploads import held_receipts, store_upload

router = Router()


@router.post(
    "/repos/{name}/sessions", response={201: schemas.ReceiptOut}, openapi_extra=described_body(Upload)
)
def upload_sessions(request: HttpRequest, name: str) -> Status[Receipt]:
    """Stores reduced transcripts, as `signbook import --dry-run` shows them. A resend changes nothing."""
    repository = visible_repositories(request).named(name)
    require_contributor(actor_of(request))
    upload = read_body(request.body, Upload, "a reduced transcript")
    return Status(201, store_upload(repository, upload, by=actor_of(request)))


@router.post("/receipts/held", response=dict[str, str])
def check_receipts(request: HttpRequest, body: schemas.Receipts) -> dict[str, str]:
    """The repository of each of these uploads that the server still holds."""
    return held_receipts(body.receipts, by=actor_of(request))


@router.post("/repos/{name}/drafts", response=schemas.DraftedOut)
def draft(request: HttpRequest, name: str, body: schemas.DraftRequest) -> Drafted:
    """Drafts a sign for each lesson that the repository's failures teach, unless it has one."""
    repository = visible_repositories(request).named(name)
    return draft_signs(repository, body.confidence_min, auto_approve=body.auto_approve, by=actor_of(request))


@router.post(
    "/repos/{name}/proposals", response=schemas.ProposedOut, openapi_extra=described_body(SignProposal)
)
def propose_sign(request: HttpRequest, name: str) -> Proposed:
    """Adds a pending sign, or joins the one for the same lesson. A resend changes nothing."""
    repository = visible_repositories(request).named(name)
    require_contributor(actor_of(request))
    return take_proposal(
        repository, read_body(request.body, SignProposal, "a proposal"), by=actor_of(request)
    )


@router.get("/repos/{name}/known", response=schemas.KnownOut)
def get_known(request: HttpRequest, name: str) -> Known:
    """The signs, hand-written rules and unexplained failures that `signbook reflect` tells its model of."""
    return known_of(visible_repositories(request).named(name))


@router.get("/repos/{name}/sessions/{session_id}", response=schemas.SessionDetail)
def get_session(request: HttpRequest, name: str, session_id: str) -> Session:
    if session := visible_repositories(request).named(name).sessions.filter(key=session_id).first():
        return session
    raise NotFound(f"{name} has no session {session_id}.")


@router.get("/repos/{name}/sessions/{session_id}/calls", response=list[CallOut])
@paginate
def list_calls(request: HttpRequest, name: str, session_id: str) -> list[CallRow]:
    """The session's calls to a model in order, each with its context and its cost by cause."""
    return calls_of(get_session(request, name, session_id))


@router.delete("/repos/{name}/sessions/{session_id}/title", response={204: None})
def remove_title(request: HttpRequest, name: str, session_id: str) -> Status[None]:
    """For the person whose session it is, and admins."""
    titles.remove_title(get_session(request, name, session_id), by=actor_of(request))
    return Status(204, None)


@router.get("/failures", response=list[ListedFailure])
@paginate
def list_failures(request: HttpRequest, filters: Query[FailureFilters]) -> QuerySet[Failure]:
    """Sessions' mistakes and red checks, the dearest first by the estimated cost of getting to a fix."""
    return filters.apply(visible_repositories(request))[0]


@router.get("/sessions", response=list[schemas.SessionOut])
@paginate
def list_sessions(
    request: HttpRequest, filters: Query[schemas.SessionFilters], repo: str = ""
) -> QuerySet[Session]:
    """The newest first."""
    sessions = queries.sessions_of(_chosen(request, repo))
    chosen = filters.apply(sessions, by=actor_of(request)).select_related("repository", "team__group")
    return chosen.annotate(with_failures=Value(filters.counts_failures_of(sessions)))


@router.get("/sessions/totals", response=schemas.TotalsOut)
def session_totals(
    request: HttpRequest, filters: Query[schemas.SessionFilters], repo: str = ""
) -> queries.SessionTotals:
    return filters.totals(queries.sessions_of(_chosen(request, repo)), by=actor_of(request))


@router.get("/sessions/cost", response=list[schemas.CostRowOut | schemas.CauseOut])
@paginate
def session_cost(
    request: HttpRequest,
    filters: Query[schemas.SessionFilters],
    repo: str = "",
    by: queries.Grouping | Literal["cause"] = "model",
) -> list[queries.CostRow] | list[CauseRow]:
    chosen = filters.apply(queries.sessions_of(_chosen(request, repo)), by=actor_of(request))
    return by_cause(chosen) if by == "cause" else queries.cost_rows(chosen, by, by=actor_of(request))


@router.get("/sessions/blocks", response=list[schemas.BlockOut])
@paginate
def list_blocks(request: HttpRequest, repo: str = "") -> list[queries.BlockedCalls]:
    """Refused calls by permission rule, with advice."""
    return queries.blocks(_chosen(request, repo))


@router.get("/prices", response=list[schemas.ModelPrice])
@paginate
def list_prices(request: HttpRequest) -> QuerySet[Price]:
    """The prices that admins have set."""
    return Price.objects.all()


@router.post("/prices", response={202: JobOut})
def set_price(request: HttpRequest, body: schemas.ModelPrice) -> Status[Job]:
    """Sets a model's price, and starts working out every session's cost again."""
    return Status(202, services.set_price(body.model, body.model_dump(), by=actor_of(request)))


@router.delete("/prices", response={202: JobOut})
def remove_price(request: HttpRequest, model: str) -> Status[Job]:
    return Status(202, services.remove_price(model, by=actor_of(request)))


@router.post("/prices/recompute", response={202: JobOut})
def recompute(request: HttpRequest) -> Status[Job]:
    return Status(202, services.request_recompute(by=actor_of(request)))


def _chosen(request: HttpRequest, name: str) -> RepositoryQuerySet:
    return visible_repositories(request).narrowed_to(name)
