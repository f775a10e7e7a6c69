"""The routes that join signs and patterns."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of
from core.errors import NotFound
from core.pages.api import Pagination
from core.repos.publish.services import publish_now
from core.repos.queries import visible_repositories
from learnings.privacy import records
from learnings.recorder.models import Pattern
from learnings.recorder.queries import find_pattern
from learnings.signs import patterns
from learnings.signs.costs import Carrying, with_carrying
from learnings.signs.guards import services as guards
from learnings.signs.guards.models import Mode
from learnings.signs.models import Backlog, Confidence, InstructionFile, Sign
from learnings.signs.publish.repair import repair_diff, request_repair
from learnings.signs.queries import search
from learnings.signs.review import adding, decisions
from learnings.signs.review.decisions import retire_block
from learnings.signs.schemas import (
    NewSign,
    Seen,
    SignDetail,
    SignOut,
    Wording,
    describe_in_detail,
    describe_signs,
)

router = Router()
SIGN = "/repos/{name}/signs/{sign_id}"


class SignPages(Pagination):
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
    choices: dict[str, decisions.Side]


class NewGuard(Seen):
    command: str | None = None
    """The leading words. By default those of its guard, or else the suggested ones."""
    mode: Mode


class Copy(Schema):
    to: str


class BulkDecision(Schema):
    verdict: decisions.Verdict
    signs: dict[str, int | None] = Field(max_length=decisions.MOST_AT_ONCE)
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
    text: str
    """With secrets redacted. A correction's `old_text` is whole lines of it."""
    uses_bullets: bool
    carrying: Carrying | None
    """An estimate of what it costs a month. Null if the repository has no priced session."""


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
    return Status(201, describe_in_detail(adding.add_sign(repository, by=actor_of(request), **stated)))


@router.get(SIGN, response=SignDetail)
def get_sign(request: HttpRequest, name: str, sign_id: str) -> dict[str, Any]:
    return describe_in_detail(_sign(request, name, sign_id))


@router.patch(SIGN, response=SignDetail)
def edit_sign(request: HttpRequest, name: str, sign_id: str, body: Wording) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.edit(sign, body.values(), by=actor_of(request), seen=body.revision)
    return describe_in_detail(sign)


@router.post(SIGN + "/approve", response=SignDetail)
def approve_sign(
    request: HttpRequest, name: str, sign_id: str, body: Approval = PLAIN_APPROVAL
) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.approve(sign, by=actor_of(request), seen=body.revision, target=body.target)
    return describe_in_detail(sign)


@router.post(SIGN + "/reject", response=SignDetail)
def reject_sign(request: HttpRequest, name: str, sign_id: str, body: Reasoned = NO_REASON) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.reject(sign, by=actor_of(request), seen=body.revision, reason=body.reason)
    return describe_in_detail(sign)


@router.post(SIGN + "/retire", response=SignDetail)
def retire_sign(request: HttpRequest, name: str, sign_id: str, body: Reasoned = NO_REASON) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.retire(sign, by=actor_of(request), seen=body.revision, reason=body.reason)
    return describe_in_detail(sign)


@router.post(SIGN + "/undo", response=SignDetail)
def undo_decision(request: HttpRequest, name: str, sign_id: str, body: Seen = ANY_REVISION) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.undo(sign, by=actor_of(request), seen=body.revision)
    return describe_in_detail(sign)


@router.post(SIGN + "/merge", response=SignDetail)
def merge_sign(request: HttpRequest, name: str, sign_id: str, body: Merge) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.merge(sign, _sign(request, name, body.into), by=actor_of(request), seen=body.revision)
    return describe_in_detail(sign)


@router.post(SIGN + "/settle", response=SignDetail)
def settle_conflict(request: HttpRequest, name: str, sign_id: str, body: Settlement) -> dict[str, Any]:
    sign = _sign(request, name, sign_id)
    decisions.settle(sign, body.choices, by=actor_of(request), seen=body.revision)
    return describe_in_detail(sign)


@router.post(SIGN + "/replace", response={201: SignDetail})
def replace_sign(request: HttpRequest, name: str, sign_id: str, body: Wording) -> Status[dict[str, Any]]:
    """Answers with the pending successor."""
    sign = _sign(request, name, sign_id)
    successor = adding.replace_sign(sign, body.values(), by=actor_of(request), seen=body.revision)
    return Status(201, describe_in_detail(successor))


@router.put(SIGN + "/guard", response=SignDetail)
def set_guard(request: HttpRequest, name: str, sign_id: str, body: NewGuard) -> dict[str, Any]:
    """It is in force while the sign is reviewed and keeps its words."""
    sign = _sign(request, name, sign_id)
    guards.set_guard(sign, body.command, body.mode, by=actor_of(request), seen=body.revision)
    return describe_in_detail(sign)


@router.delete(SIGN + "/guard", response={204: None})
def remove_guard(request: HttpRequest, name: str, sign_id: str) -> Status[None]:
    guards.remove_guard(_sign(request, name, sign_id), by=actor_of(request))
    return Status(204, None)


@router.post(SIGN + "/revert", response={201: SignDetail})
def revert_correction(
    request: HttpRequest, name: str, sign_id: str, body: Seen = ANY_REVISION
) -> Status[dict[str, Any]]:
    """Answers with a pending correction that puts an applied one's old text back."""
    sign = _sign(request, name, sign_id)
    return Status(
        201, describe_in_detail(adding.revert_correction(sign, by=actor_of(request), seen=body.revision))
    )


@router.post(SIGN + "/copy", response={201: SignDetail})
def copy_sign(request: HttpRequest, name: str, sign_id: str, body: Copy) -> Status[dict[str, Any]]:
    to = visible_repositories(request).named(body.to)
    return Status(
        201, describe_in_detail(adding.copy_sign(_sign(request, name, sign_id), to, by=actor_of(request)))
    )


@router.post("/repos/{name}/decisions", response=BulkResult)
def decide_many(request: HttpRequest, name: str, body: BulkDecision) -> BulkResult:
    signs = visible_repositories(request).named(name).signs.all()
    chosen = [(signs.named(ref), seen) for ref, seen in body.signs.items()]
    tally = decisions.decide_all(chosen, body.verdict, by=actor_of(request), reason=body.reason)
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
def list_instruction_files(request: HttpRequest, name: str) -> list[InstructionFile]:
    return with_carrying(visible_repositories(request).named(name).instruction_files.filter(gone_at=None))


@router.post("/repos/{name}/instruction-files/retire", response=SignDetail)
def retire_stray_block(request: HttpRequest, name: str, body: StrayBlock) -> dict[str, Any]:
    """Retires a block that has no entry in the backlog."""
    file = visible_repositories(request).named(name).instruction_files.filter(path=body.path).first()
    if file is None:
        raise NotFound(f"{name} has no instruction file {body.path}.")
    return describe_in_detail(retire_block(file, body.line, body.title, by=actor_of(request)))


def _sign(request: HttpRequest, name: str, ref: str) -> Sign:
    return visible_repositories(request).named(name).signs.named(ref)


patterns_router = Router()
PATTERN = "/patterns/{int:pattern_id}"


class FromPattern(Schema):
    solution: str = ""
    """By default the pattern's prevention rule, or else its newest fix."""


class LinkedSign(Schema):
    id: str
    repository: str
    status: str
    title: str
    solution: str

    @staticmethod
    def resolve_id(sign: Sign) -> str:
        return sign.ref

    @staticmethod
    def resolve_repository(sign: Sign) -> str:
        return sign.repository.name


class Offer(LinkedSign):
    offer: int

    @staticmethod
    def resolve_offer(sign: Sign) -> int:
        return sign.pk


@patterns_router.post(f"{PATTERN}/signs", response={201: LinkedSign})
def sign_from_pattern(request: HttpRequest, pattern_id: int, body: FromPattern) -> Status[Sign]:
    """A pending sign with the pattern's rule and evidence, or the sign that the pattern has already."""
    pattern = _pattern(request, pattern_id)
    return Status(201, patterns.sign_from_pattern(pattern, by=actor_of(request), solution=body.solution))


@patterns_router.put(f"{PATTERN}/signs/{{sign_id}}", response={204: None})
def link_sign(request: HttpRequest, pattern_id: int, sign_id: str) -> Status[None]:
    pattern = _pattern(request, pattern_id)
    patterns.link(pattern.repository.signs.named(sign_id), pattern, by=actor_of(request))
    return Status(204, None)


@patterns_router.delete(f"{PATTERN}/signs/{{sign_id}}", response={204: None})
def unlink_sign(request: HttpRequest, pattern_id: int, sign_id: str) -> Status[None]:
    pattern = _pattern(request, pattern_id)
    patterns.unlink(pattern.repository.signs.named(sign_id), pattern, by=actor_of(request))
    return Status(204, None)


@patterns_router.get(f"{PATTERN}/offers", response=list[Offer])
@paginate
def list_offers(request: HttpRequest, pattern_id: int) -> QuerySet[Sign]:
    """The reviewed signs that other repositories have for this failure."""
    return patterns.offers_for(_pattern(request, pattern_id), visible_repositories(request))


@patterns_router.post(f"{PATTERN}/offers/{{int:sign_pk}}", response={201: LinkedSign})
def adopt_offer(request: HttpRequest, pattern_id: int, sign_pk: int) -> Status[Sign]:
    """Takes an `offer` from the list, and copies it to the pattern's repository as a pending sign."""
    return Status(201, patterns.adopt(_pattern(request, pattern_id), sign_pk, by=actor_of(request)))


def _pattern(request: HttpRequest, pattern_id: int) -> Pattern:
    return find_pattern(visible_repositories(request), pattern_id)
