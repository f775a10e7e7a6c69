"""What the queue's buttons and keys post to. Each answers with the queue as it is afterwards."""

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from core.accounts.actors import Actor, actor_of, require_reviewer
from core.errors import Refused
from core.pages.editing import SHOWN
from core.pages.rendering import is_htmx
from learnings.signs import adding, review
from learnings.signs.forms import EditSignForm
from learnings.signs.models import Sign
from learnings.signs.queries import visible_sign, visible_signs
from learnings.signs.views.queue import SKIPPED, queue_url, show_queue

MOST_SKIPPED = 500

Decide = Callable[[HttpRequest, Sign, Actor], Sign | None]


def decision(decide: Decide) -> Callable[[HttpRequest, int], HttpResponse]:
    """Makes a view of a function that returns the sign to show next. A refusal shows the sign again."""

    @require_POST
    @wraps(decide)
    def view(request: HttpRequest, sign_pk: int) -> HttpResponse:
        sign, actor = visible_sign(request, sign_pk), actor_of(request)
        require_reviewer(actor)
        try:
            shown = decide(request, sign, actor)
        except Refused as refusal:
            current = visible_sign(request, sign_pk)
            typed = EditSignForm(current, request.POST) if "solution" in request.POST else None
            return show_queue(request, current, form=typed, error=str(refusal))
        return show_queue(request, shown) if is_htmx(request) else redirect(queue_url(request, shown))

    return view


@decision
def approve(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    review.approve(sign, by=by, seen=_seen(request), target=request.POST.get("target"))
    return _following(request)


@decision
def reject(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    review.reject(sign, by=by, seen=_seen(request), reason=request.POST.get("reason", ""))
    return _following(request)


@decision
def merge(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    review.merge(sign, visible_sign(request, _number(request, "into")), by=by, seen=_seen(request))
    return _following(request)


@decision
def skip(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    earlier = [pk for pk in request.session.get(SKIPPED, []) if pk != sign.pk]
    request.session[SKIPPED] = [*earlier[-MOST_SKIPPED:], sign.pk]
    return _following(request)


@decision
def undo(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    review.undo(sign, by=by, seen=_seen(request))
    return sign


@decision
def retire(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    review.retire(sign, by=by, seen=_seen(request))
    return sign


@decision
def settle(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    sides: dict[str, review.Side] = {"ours": "ours", "theirs": "theirs"}
    choices = {
        field: sides[side]
        for field in sign.conflicts
        if (side := request.POST.get(f"side-{field}", "")) in sides
    }
    review.settle(sign, choices, by=by, seen=_seen(request))
    return sign


@decision
def edit(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    form = EditSignForm(sign, request.POST)
    if not form.is_valid():
        raise Refused(f"Nothing was saved yet. See the note under: {', '.join(form.errors)}.")
    # The form has compared what the page showed with this revision, field by field.
    seen = sign.revision if SHOWN in request.POST else _seen(request)
    if "replace" in request.POST:
        return adding.replace_sign(sign, form.changes, by=by, seen=seen)
    review.edit(sign, form.changes, by=by, seen=seen)
    return sign


def _number(request: HttpRequest, name: str) -> int:
    value = request.POST.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 18 else 0


def _seen(request: HttpRequest) -> int:
    return _number(request, "revision")


def _following(request: HttpRequest) -> Sign | None:
    return (
        visible_signs(request).select_related("repository").filter(pk=_number(request, "following")).first()
    )
