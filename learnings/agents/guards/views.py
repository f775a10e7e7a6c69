"""The page of all guards, and their cards on a sign and in the list of cascades."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_safe

from core.accounts.actors import Actor
from core.errors import Refused
from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from learnings.agents.guards.counts import count_hits, guard_cascades, guards_with_counts, open_suggestions
from learnings.signs.guards.models import Mode
from learnings.signs.guards.services import can_have_guard, remove_guard, set_guard
from learnings.signs.models import Sign
from learnings.signs.views.queue import decision_view, seen_revision

GUARDS_PER_PAGE = 50
SUGGESTIONS_SHOWN = CASCADES_SHOWN = 10


@require_safe
def guards_page(request: HttpRequest) -> HttpResponse:
    visible = visible_repositories(request)
    chosen = visible.narrowed_to(request.GET.get("repo", ""))
    context = {
        "title": "Guards",
        "repositories": visible,
        "page": Paginator(guards_with_counts(chosen), GUARDS_PER_PAGE).get_page(request.GET.get("page")),
        "suggestions": open_suggestions(chosen)[:SUGGESTIONS_SHOWN],
        "cascades": guard_cascades(chosen)[:CASCADES_SHOWN],
    }
    return render_page(request, "guards/guards.html", context)


def guard_cascades_panel(request: HttpRequest) -> str:
    """For the list of cascades, whose filter by repository it follows."""
    repositories = visible_repositories(request)
    if name := request.GET.get("repo"):
        repositories = repositories.filter(name=name)
    cascades = guard_cascades(repositories)[:CASCADES_SHOWN]
    return render_to_string("guards/cascades.html", {"cascades": cascades})


@decision_view
def change_guard(request: HttpRequest, sign: Sign, by: Actor) -> Sign:
    mode = request.POST.get("mode", "")
    if mode == "off":
        remove_guard(sign, by=by)
    elif mode in Mode.values:
        set_guard(sign, request.POST.get("command", ""), Mode(mode), by=by, seen=seen_revision(request))
    else:
        raise Refused("Choose whether the guard reminds or blocks.")
    return sign


def guard_of_sign(request: HttpRequest, sign: Sign) -> str:
    guard, is_possible = getattr(sign, "guard", None), can_have_guard(sign)
    suggestion = getattr(sign, "suggested_guard", None) if is_possible and not guard else None
    # A refusal shows the sign again, and must not lose what was typed.
    typed, known = request.POST.get("command", ""), getattr(guard or suggestion, "command", "")
    context = {
        "sign": sign,
        "guard": guard,
        "suggestion": suggestion,
        "is_possible": is_possible,
        "counts": count_hits(sign.hits.all()).get(sign.pk),
        "action": f"{reverse('agents:sign-guard', args=[sign.pk])}?{request.GET.urlencode()}",
        "words": typed or known,
        "unsaved": typed if typed.split() != known.split() else "",
        "mode": request.POST.get("mode") or getattr(guard, "mode", ""),
    }
    return render_to_string("guards/panel.html", context, request)
