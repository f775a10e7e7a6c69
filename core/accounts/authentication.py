"""API tokens: how they are made, checked and slowed down."""

import hashlib
import re
import string
import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.core.cache import BaseCache, caches
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import get_random_string
from ninja.security import HttpBearer
from ninja.throttling import BaseThrottle

from core.accounts.actors import Actor, actor_of
from core.accounts.models import Token, User
from core.prepared import Prepared

LAST_USE_PRECISION = timedelta(minutes=1)
CLIENT = re.compile(r"signbook/([\w.+-]{1,40})", re.ASCII)


def create_token(**fields: Any) -> tuple[Token, str]:
    """Returns the row and its secret, whose prefix lets redaction and secret scanners recognise it."""
    secret = "signbook_" + get_random_string(40, string.ascii_letters + string.digits)
    return Token.objects.create(digest=digest_of(secret), ending=secret[-4:], **fields), secret


def digest_of(secret: str) -> str:
    """A fast hash is enough: unlike a password, a random token cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


@Prepared
def _token_with(digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=digest)


@Prepared
def _member_with(pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk)


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        found = next(iter(_token_with.objects(digest_of(token))), None)
        if found is None or not found.is_usable:
            return None
        if found.member_id:
            (found.member,) = _member_with.objects(found.member_id)
            if not found.member.is_active:
                return None
        _note_use(found, request)
        return Actor.of_token(found)


def _note_use(token: Token, request: HttpRequest) -> None:
    now, client = timezone.now(), CLIENT.match(request.headers.get("User-Agent", ""))
    version = client[1] if client else token.client_version
    is_recent = token.last_used_at is not None and now - token.last_used_at <= LAST_USE_PRECISION
    if not is_recent or version != token.client_version:
        token.last_used_at, token.client_version = now, version
        token.save(update_fields=["last_used_at", "client_version"])


class TokenThrottle(BaseThrottle):
    """Limits each token's requests per second. Ninja's own throttles are not safe between threads."""

    def allow_request(self, request: HttpRequest) -> bool:
        token = actor_of(request).token
        key = f"requests:{token and token.pk}:{int(time.time())}"
        try:
            requests = _count(caches["shared"], key)
        except Exception:  # While Redis is away, requests go on and each process counts its own.
            requests = _count(caches["default"], key)
        return requests <= settings.API_REQUESTS_PER_SECOND

    def wait(self) -> float:
        return 1


def _count(cache: BaseCache, key: str) -> int:
    cache.add(key, 0, timeout=60)
    return cache.incr(key)


def member_or_token_required(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated or BearerToken()(request):
            return view(request, *args, **kwargs)
        return JsonResponse({"detail": "Unauthorized"}, status=401)

    return guarded
