from django.db.models import QuerySet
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
from learnings.agents.drafts.proposals import known_of, take_proposal
from learnings.agents.drafts.services import draft_signs
from learnings.agents.models import Price, Receipt, Session
from learnings.agents.protocol import Drafted, Known, Proposed, SignProposal, Upload
from learnings.agents.sessions import queries, schemas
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
    """Drafts a sign for each pattern that has a known fix and no sign."""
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


@router.get("/sessions", response=list[schemas.SessionOut])
@paginate
def list_sessions(
    request: HttpRequest, filters: Query[schemas.SessionFilters], repo: str = ""
) -> QuerySet[Session]:
    """The newest first."""
    return filters.apply(queries.sessions_of(_chosen(request, repo))).select_related("repository")


@router.get("/sessions/totals", response=schemas.TotalsOut)
def session_totals(
    request: HttpRequest, filters: Query[schemas.SessionFilters], repo: str = ""
) -> queries.SessionTotals:
    return queries.totals(filters.apply(queries.sessions_of(_chosen(request, repo))))


@router.get("/sessions/cost", response=list[schemas.CostRowOut])
@paginate
def session_cost(
    request: HttpRequest,
    filters: Query[schemas.SessionFilters],
    repo: str = "",
    by: queries.Grouping = "model",
) -> list[queries.CostRow]:
    return queries.cost_rows(filters.apply(queries.sessions_of(_chosen(request, repo))), by)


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
