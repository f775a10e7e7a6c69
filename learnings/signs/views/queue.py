"""The review queue: the list beside the current sign, and what its buttons and keys post to."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import replace_url

from core.accounts.actors import Actor, actor_of, require_reviewer
from core.errors import Refused
from core.pages.forms import SHOWN
from core.pages.rendering import is_htmx, render_page
from core.repos.publish.state import publish_states
from core.repos.queries import visible_repositories
from learnings.signs import costs
from learnings.signs.forms import EditSignForm, QueueFilter
from learnings.signs.models import CORRECTION_FIELDS, MERGED_FIELDS, Sign, Status
from learnings.signs.publish.preview import preview_decision
from learnings.signs.queries import last_undoable, state_of, visible_sign, visible_signs
from learnings.signs.review import adding, decisions, duplicates
from learnings.signs.review.corrections import correction_form_values
from learnings.signs.review.decisions import needs_another_reviewer
from learnings.signs.review.status import can_take_back

Panel = Callable[[HttpRequest, Sign], str]

PANELS: list[Panel] = []


def sign_panel(render: Panel) -> Panel:
    """Adds a section to the sign that is open in the queue. `render` returns HTML, or "" for none."""
    PANELS.append(render)
    return render


SKIPPED = "skipped_signs"
LISTED_BEFORE, LISTED = 8, 30
HISTORY_SHOWN = 20
# What a row shows, and what `state_of` reads.
LISTED_FIELDS = (
    *(
        *MERGED_FIELDS,
        "ref",
        "evidence",
        "said_by",
        "said_in",
        "lesson",
        "status",
        "file_status",
        "conflicts",
        "decided_by",
        "gone_at",
    ),
    *("path", "path_is_proposed", "path_note", "path_warning", "found_in", "write_error", "replaces"),
    "misfit",
    *("repository__name", "repository__trust_file_approvals"),
)


@require_safe
def review(request: HttpRequest) -> HttpResponse:
    chosen = request.GET.get("sign", "")
    sign = visible_sign(request, int(chosen)) if chosen.isdecimal() and len(chosen) < 18 else None
    editing = sign is not None and "edit" in request.GET and actor_of(request).can_review
    return show_queue(request, sign, form=_edit_form(request, sign) if sign and editing else None)


def _edit_form(request: HttpRequest, sign: Sign) -> EditSignForm:
    """With `correct` in the URL, it comes filled in to correct the rule that causes a draft's failure."""
    form, rule = EditSignForm(sign), sign.grounds.get("rule")
    files = sign.repository.instruction_files
    if "correct" in request.GET and rule and (file := files.filter(path=rule["path"]).first()):
        lines = correction_form_values(file, rule["line"])
        return EditSignForm(
            sign, form.initial | {field: lines[field] for field in ("target", *CORRECTION_FIELDS)}
        )
    return form


def queue_order(request: HttpRequest) -> list[int]:
    """The keys of the listed signs: the best-evidenced first, and those that this reviewer skipped last."""
    order = list(QueueFilter(request.GET).apply(visible_signs(request)).values_list("pk", flat=True))
    skipped = {pk: place for place, pk in enumerate(request.session.get(SKIPPED, []))}
    return sorted(order, key=lambda pk: skipped.get(pk, -1)) if skipped else order


def queue_url(request: HttpRequest, sign: Sign | None) -> str:
    parameters = QueueFilter(request.GET).chosen | ({"sign": str(sign.pk)} if sign else {})
    return f"{reverse('review')}?{urlencode(parameters)}".rstrip("?")


def show_queue(
    request: HttpRequest, sign: Sign | None, *, form: EditSignForm | None = None, error: str = ""
) -> HttpResponse:
    """Renders the queue with `sign` open, or else its first sign."""
    order, filters = queue_order(request), QueueFilter(request.GET)
    if sign is None and order:
        sign = visible_sign(request, order[0])
    context = {
        "title": "Review",
        "filters": filters,
        "query": urlencode(filters.chosen),
        "repositories": visible_repositories(request).only("name"),
        "form": form,
        "error": error,
        "unsaved_reason": request.POST.get("reason", "") if error else "",
        **_list_context(request, order, sign),
        **_progress_context(request),
        **(_sign_context(request, sign) if sign else {}),
    }
    if not is_htmx(request):
        return render_page(request, "signs/review.html", context)
    return replace_url(render(request, "signs/queue.html", context), queue_url(request, sign))


def _list_context(request: HttpRequest, order: list[int], sign: Sign | None) -> dict[str, Any]:
    place = order.index(sign.pk) if sign and sign.pk in order else -1
    start = max(0, min(place - LISTED_BEFORE, len(order) - LISTED))
    window = order[start : start + LISTED]
    rows = Sign.objects.select_related("repository").only(*LISTED_FIELDS).in_bulk(window)
    losses = costs.losses_of(window)
    return {
        "rows": [(rows[pk], state_of(rows[pk]), losses.get(pk)) for pk in window if pk in rows],
        "total": len(order),
        "place": place + 1,
        "above": start,
        "below": len(order) - start - len(window),
        "previous": order[place - 1] if place > 0 else None,
        "following": order[place + 1] if place + 1 < len(order) else None,
    }


def _progress_context(request: HttpRequest) -> dict[str, Any]:
    states = publish_states(visible_repositories(request))
    return {
        "undoable": last_undoable(visible_signs(request), actor_of(request).name),
        "on_the_way": [state for state in states if state.summary or state.held_back or state.error],
    }


def _sign_context(request: HttpRequest, sign: Sign) -> dict[str, Any]:
    return {
        "sign": sign,
        "state": state_of(sign),
        "preview": (preview := preview_decision(sign)),
        "cost": costs.cost_of(sign, preview),
        "neighbours": duplicates.nearest(sign),
        "proposals": duplicates.proposals_of(sign) if sign.said_by else [],
        "history": sign.decisions.all()[:HISTORY_SHOWN],
        "conflicts": [(field, getattr(sign, field), theirs) for field, theirs in sign.conflicts.items()],
        "may_keep_status": sign.is_open_in_file,
        "can_approve": sign.is_reviewable or (sign.status == Status.APPROVED and sign.path_is_proposed),
        "is_own": sign.is_reviewable and needs_another_reviewer(sign, actor_of(request)),
        "can_edit": sign.is_editable,
        "replacement": sign.open_replacement if sign.status == Status.APPLIED else None,
        "can_undo": can_take_back(sign),
        "panels": [panel(request, sign) for panel in PANELS],
    }


MOST_SKIPPED = 500

Decide = Callable[[HttpRequest, Sign, Actor], Sign | None]


def decision_view(decide: Decide) -> Callable[[HttpRequest, int], HttpResponse]:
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


@decision_view
def approve(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    decisions.approve(sign, by=by, seen=seen_revision(request), target=request.POST.get("target"))
    return _following(request)


@decision_view
def reject(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    decisions.reject(sign, by=by, seen=seen_revision(request), reason=request.POST.get("reason", ""))
    return _following(request)


@decision_view
def merge(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    decisions.merge(sign, visible_sign(request, _number(request, "into")), by=by, seen=seen_revision(request))
    return _following(request)


@decision_view
def skip(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    earlier = [pk for pk in request.session.get(SKIPPED, []) if pk != sign.pk]
    request.session[SKIPPED] = [*earlier[-MOST_SKIPPED:], sign.pk]
    return _following(request)


@decision_view
def undo(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    decisions.undo(sign, by=by, seen=seen_revision(request))
    return sign


@decision_view
def retire(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    decisions.retire(sign, by=by, seen=seen_revision(request))
    return sign


@decision_view
def revert(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    return adding.revert_correction(sign, by=by, seen=seen_revision(request))


@decision_view
def settle(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    sides: dict[str, decisions.Side] = {"ours": "ours", "theirs": "theirs"}
    choices = {
        field: sides[side]
        for field in sign.conflicts
        if (side := request.POST.get(f"side-{field}", "")) in sides
    }
    decisions.settle(sign, choices, by=by, seen=seen_revision(request))
    return sign


@decision_view
def edit(request: HttpRequest, sign: Sign, by: Actor) -> Sign | None:
    form = EditSignForm(sign, request.POST)
    if not form.is_valid():
        raise Refused(f"Nothing was saved yet. See the note under: {', '.join(form.errors)}.")
    # The form has compared what the page showed with this revision, field by field.
    seen = sign.revision if SHOWN in request.POST else seen_revision(request)
    if "replace" in request.POST:
        return adding.replace_sign(sign, form.changes, by=by, seen=seen)
    decisions.edit(sign, form.changes, by=by, seen=seen)
    return sign


def _number(request: HttpRequest, name: str) -> int:
    value = request.POST.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 18 else 0


def seen_revision(request: HttpRequest) -> int:
    return _number(request, "revision")


def _following(request: HttpRequest) -> Sign | None:
    return (
        visible_signs(request).select_related("repository").filter(pk=_number(request, "following")).first()
    )
