"""The routes that join signs and patterns."""

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories
from learnings.recorder.models import Pattern
from learnings.recorder.queries import find_pattern
from learnings.signs import patterns
from learnings.signs.models import Sign

router = Router()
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


@router.post(f"{PATTERN}/signs", response={201: LinkedSign})
def sign_from_pattern(request: HttpRequest, pattern_id: int, body: FromPattern) -> Status[Sign]:
    """A pending sign with the pattern's rule and evidence, or the sign that the pattern has already."""
    pattern = _find(request, pattern_id)
    return Status(201, patterns.sign_from_pattern(pattern, by=actor_of(request), solution=body.solution))


@router.put(f"{PATTERN}/signs/{{sign_id}}", response={204: None})
def link_sign(request: HttpRequest, pattern_id: int, sign_id: str) -> Status[None]:
    pattern = _find(request, pattern_id)
    patterns.link(pattern.repository.signs.named(sign_id), pattern, by=actor_of(request))
    return Status(204, None)


@router.delete(f"{PATTERN}/signs/{{sign_id}}", response={204: None})
def unlink_sign(request: HttpRequest, pattern_id: int, sign_id: str) -> Status[None]:
    pattern = _find(request, pattern_id)
    patterns.unlink(pattern.repository.signs.named(sign_id), pattern, by=actor_of(request))
    return Status(204, None)


@router.get(f"{PATTERN}/offers", response=list[Offer])
@paginate
def list_offers(request: HttpRequest, pattern_id: int) -> QuerySet[Sign]:
    """The reviewed signs that other repositories have for this failure."""
    return patterns.offers_for(_find(request, pattern_id), visible_repositories(request))


@router.post(f"{PATTERN}/offers/{{int:sign_pk}}", response={201: LinkedSign})
def adopt_offer(request: HttpRequest, pattern_id: int, sign_pk: int) -> Status[Sign]:
    """Takes an `offer` from the list, and copies it to the pattern's repository as a pending sign."""
    return Status(201, patterns.adopt(_find(request, pattern_id), sign_pk, by=actor_of(request)))


def _find(request: HttpRequest, pattern_id: int) -> Pattern:
    return find_pattern(visible_repositories(request), pattern_id)
