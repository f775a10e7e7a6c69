from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of
from core.errors import NotFound
from core.pages.paging import Pages
from core.repos.publish import publish_now
from core.repos.queries import visible_repositories
from learnings.privacy import records
from learnings.signs import adding, bulk, duplicates, review
from learnings.signs.delivery.preview import preview_for_reader
from learnings.signs.models import Backlog, Confidence, InstructionFile, Sign
from learnings.signs.queries import search
from learnings.signs.repairing import repair_diff, request_repair
from learnings.signs.schemas import NewSign, Seen, SignDetail, SignOut, Wording, describe_signs
from learnings.signs.stray_blocks import retire_block

router = Router()
SIGN = "/repos/{name}/signs/{sign_id}"


class SignPages(Pages):
    def paginate_queryset(self, *args: Any, **kwargs: Any) -> Any:
        page = super().paginate_queryset(*args, **kwargs)
        return page | {"items": describe_signs(page["items"])}


class Approval(Seen):
    target: str | None = None


class Reasoned(Seen):
    reason: str = ""


class Merge(Seen):
    into: str


class Settlement(Seen):
    choices: dict[str, review.Side]


class Copy(Schema):
    to: str


class BulkDecision(Schema):
    verdict: bulk.Verdict
    signs: dict[str, int | None] = Field(max_length=bulk.MOST_AT_ONCE)
    """Each id with the revision that was seen, or null."""
    reason: str = ""


class BulkResult(Schema):
    done: list[str]
    left: dict[str, str]


class DryRun(Schema):
    diff: str
    held_back: list[str]


class BacklogOut(Schema):
    header: dict[str, Any]
    fragments: list[dict[str, Any]]
    digest: str
    repair: str
    """The diff that a repair makes; empty if none is needed."""


class Repair(Schema):
    digest: str | None = None


class InstructionFileOut(Schema):
    path: str
    line_count: int
    tokens: int
    blocks: list[dict[str, Any]]
    dead_paths: list[tuple[str, int]]


class StrayBlock(Schema):
    path: str
    line: int
    title: str


# Defaults that let a caller leave the body out.
PLAIN_APPROVAL, NO_REASON, ANY_REVISION, ANY_DIGEST = Approval(), Reasoned(), Seen(), Repair()


@router.get("/repos/{name}/signs", response=list[SignOut])
@paginate(SignPages)
def list_signs(
    request: HttpRequest, name: str, status: str = "", confidence: Confidence | None = None, q: str = ""
) -> QuerySet[Sign]:
    """`status=waiting` gives the review queue, the best-evidenced first."""
    signs = search(visible_repositories(request).named(name).signs.all(), q)
    signs = signs.filter(confidence=confidence) if confidence else signs
    if status == "waiting":
        return signs.waiting().best_evidenced_first()
    return signs.filter(status=status) if status else signs


@router.post("/repos/{name}/signs", response={201: SignDetail})
def add_sign(request: HttpRequest, name: str, body: NewSign) -> Status[dict[str, Any]]:
    repository = visible_repositories(request).named(name)
    stated = body.model_dump(mode="json")
    stated["source"] = records.redacted(stated["source"] or {})
    return Status(201, _detail(adding.add_sign(repository, by=actor_of(request), **stated)))


@router.get(SIGN, response=SignDetail)
def get_sign(request: HttpRequest, name: str, sign_id: str) -> dict[str, Any]:
    return _detail(_sign(request, name, sign_id))


@router.patch(SIGN, response=SignDetail)
def edit_sign(request: HttpRequest, name: str, sign_id: str, body: Wording) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.edit(sign, body.values(), by=actor_of(request), seen=body.revision)
    return _detail(sign)


@router.post(SIGN + "/approve", response=SignDetail)
def approve_sign(
    request: HttpRequest, name: str, sign_id: str, body: Approval = PLAIN_APPROVAL
) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.approve(sign, by=actor_of(request), seen=body.revision, target=body.target)
    return _detail(sign)


@router.post(SIGN + "/reject", response=SignDetail)
def reject_sign(request: HttpRequest, name: str, sign_id: str, body: Reasoned = NO_REASON) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.reject(sign, by=actor_of(request), seen=body.revision, reason=body.reason)
    return _detail(sign)


@router.post(SIGN + "/retire", response=SignDetail)
def retire_sign(request: HttpRequest, name: str, sign_id: str, body: Reasoned = NO_REASON) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.retire(sign, by=actor_of(request), seen=body.revision, reason=body.reason)
    return _detail(sign)


@router.post(SIGN + "/undo", response=SignDetail)
def undo_decision(request: HttpRequest, name: str, sign_id: str, body: Seen = ANY_REVISION) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.undo(sign, by=actor_of(request), seen=body.revision)
    return _detail(sign)


@router.post(SIGN + "/merge", response=SignDetail)
def merge_sign(request: HttpRequest, name: str, sign_id: str, body: Merge) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.merge(sign, _sign(request, name, body.into), by=actor_of(request), seen=body.revision)
    return _detail(sign)


@router.post(SIGN + "/settle", response=SignDetail)
def settle_conflict(request: HttpRequest, name: str, sign_id: str, body: Settlement) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    review.settle(sign, body.choices, by=actor_of(request), seen=body.revision)
    return _detail(sign)


@router.post(SIGN + "/replace", response={201: SignDetail})
def replace_sign(request: HttpRequest, name: str, sign_id: str, body: Wording) -> Status[dict[str, Any]]:
    """Answers with the pending successor."""
    sign = _sign(request, name, sign_id)
    successor = adding.replace_sign(sign, body.values(), by=actor_of(request), seen=body.revision)
    return Status(201, _detail(successor))


@router.post(SIGN + "/copy", response={201: SignDetail})
def copy_sign(request: HttpRequest, name: str, sign_id: str, body: Copy) -> Status[dict[str, Any]]:
    to = visible_repositories(request).named(body.to)
    return Status(201, _detail(adding.copy_sign(_sign(request, name, sign_id), to, by=actor_of(request))))


@router.post("/repos/{name}/decisions", response=BulkResult)
def decide_many(request: HttpRequest, name: str, body: BulkDecision) -> BulkResult:
    signs = visible_repositories(request).named(name).signs.all()
    chosen = [(signs.named(ref), seen) for ref, seen in body.signs.items()]
    tally = bulk.decide_all(chosen, body.verdict, by=actor_of(request), reason=body.reason)
    return BulkResult(
        done=[sign.ref for sign in tally.done], left={sign.ref: why for sign, why in tally.left}
    )


@router.post("/repos/{name}/dry-run", response=DryRun)
def dry_run(request: HttpRequest, name: str) -> DryRun:
    """Syncs, and answers with the diff that applying would push."""
    outcome = publish_now(visible_repositories(request).named(name), by=actor_of(request), dry_run=True)
    return DryRun(diff="\n".join(map(str, outcome.diffs)), held_back=outcome.held_back)


@router.get("/repos/{name}/backlog", response=BacklogOut)
def get_backlog(request: HttpRequest, name: str) -> BacklogOut:
    backlog = Backlog.of(visible_repositories(request).named(name))
    repair = str(repair_diff(backlog) or "")
    return BacklogOut(
        header=backlog.header, fragments=backlog.fragments, digest=backlog.digest, repair=repair
    )


@router.post("/repos/{name}/backlog/repair", response={202: None})
def repair_backlog(request: HttpRequest, name: str, body: Repair = ANY_DIGEST) -> Status[None]:
    request_repair(visible_repositories(request).named(name), by=actor_of(request), seen=body.digest)
    return Status(202, None)


@router.get("/repos/{name}/instruction-files", response=list[InstructionFileOut])
@paginate
def list_instruction_files(request: HttpRequest, name: str) -> QuerySet[InstructionFile]:
    return visible_repositories(request).named(name).instruction_files.filter(gone_at=None)


@router.post("/repos/{name}/instruction-files/retire", response=SignDetail)
def retire_stray_block(request: HttpRequest, name: str, body: StrayBlock) -> dict[str, Any]:
    """Retires a block that has no entry in the backlog."""
    file = visible_repositories(request).named(name).instruction_files.filter(path=body.path).first()
    if file is None:
        raise NotFound(f"{name} has no instruction file {body.path}.")
    return _detail(retire_block(file, body.line, body.title, by=actor_of(request)))


def _sign(request: HttpRequest, name: str, ref: str) -> Sign:
    return visible_repositories(request).named(name).signs.named(ref)


def _detail(sign: Sign) -> dict[str, Any]:
    preview = preview_for_reader(sign)
    return describe_signs([sign])[0] | {
        "diff": "\n".join(map(str, preview.diffs)),
        "lines_added": preview.lines_added,
        "tokens_added": preview.tokens_added,
        "similar_rules": [near.rule._asdict() for near in duplicates.nearest(sign) if near.rule],
        "history": list(sign.decisions.all()),
    }
