from itertools import chain

from django.db.models import Q
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from core.errors import NotFound
from core.repos.queries import visible_repositories
from learnings.signs.models import InstructionFile, Sign, SignQuerySet, Status
from learnings.signs.review.status import can_take_back

TONES: dict[str, str] = {Status.PENDING: "warning", Status.APPROVED: "info", Status.APPLIED: "good"}
RECENT_DECISIONS = 20


def visible_signs(request: HttpRequest) -> SignQuerySet:
    return Sign.objects.filter(repository__in=visible_repositories(request))


def visible_sign(request: HttpRequest, pk: int) -> Sign:
    if found := visible_signs(request).select_related("repository", "delivery").filter(pk=pk).first():
        return found
    raise NotFound("There is no such sign.")


def visible_file(request: HttpRequest, pk: int) -> InstructionFile:
    files = InstructionFile.objects.filter(repository__in=visible_repositories(request))
    return get_object_or_404(files.select_related("repository"), pk=pk)


def search(signs: SignQuerySet, words: str) -> SignQuerySet:
    fields = ("ref", "title", "problem", "solution", "target")
    for word in words.split()[:10]:
        signs = signs.filter(Q(*(Q(**{f"{field}__icontains": word}) for field in fields), _connector=Q.OR))
    return signs


def last_undoable(signs: SignQuerySet, actor_name: str) -> Sign | None:
    """The reviewer's latest decision that can still be undone."""
    recent = signs.filter(decided_by=actor_name).exclude(status=Status.APPLIED).select_related("delivery")
    recent = recent.order_by("-decided_at")
    # It is nearly always the last, and then the others are never loaded.
    return next(filter(can_take_back, chain(recent[:1], recent[1:RECENT_DECISIONS])), None)


def state_of(sign: Sign) -> tuple[str, str]:
    """The label and tone of a sign's badge. It says more than the status where that would mislead."""
    if sign.conflicts:
        return "conflict", "bad"
    if sign.is_missing_from_file:
        return "applied, old text is back" if sign.is_correction else "applied, not in its file", "warning"
    if sign.is_retired_but_in_file:
        return "retired, still in its file", "warning"
    if sign.gone_at and sign.status not in (Status.APPLIED, Status.RETIRED):
        return f"{sign.status}, gone", ""
    if sign.is_approved_only_in_file:
        return "approved in the file", "warning"
    if sign.status == Status.APPROVED and (sign.obstacle or sign.write_error):
        return "approved, held back", "bad"
    return sign.status, TONES.get(sign.status, "")
