"""Signs on a pattern's page, and patterns on a sign's."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from core.accounts.actors import actor_of
from core.repos.queries import visible_repositories
from core.text.redaction import redact
from learnings.recorder.models import Pattern
from learnings.recorder.queries import find_pattern
from learnings.signs import patterns
from learnings.signs.models import ACTIVE, Sign
from learnings.signs.queries import state_of

OFFERS_SHOWN, SIGNS_LISTED = 3, 200


@require_POST
def write_sign(request: HttpRequest, pattern_id: int) -> HttpResponse:
    pattern, solution = _find(request, pattern_id), request.POST.get("solution", "")
    sign = patterns.sign_from_pattern(pattern, by=actor_of(request), solution=solution)
    if solution.strip() and redact(solution).split() != sign.solution.split():
        messages.warning(
            request, f"The pattern got this sign while you were typing. Yours was not saved: “{solution}”"
        )
    return redirect(sign)


@require_POST
def adopt(request: HttpRequest, pattern_id: int, sign_pk: int) -> HttpResponse:
    return redirect(patterns.adopt(_find(request, pattern_id), sign_pk, by=actor_of(request)))


@require_POST
def link(request: HttpRequest, pattern_id: int) -> HttpResponse:
    pattern = _find(request, pattern_id)
    change = patterns.unlink if "unlink" in request.POST else patterns.link
    change(pattern.repository.signs.named(request.POST.get("sign", "")), pattern, by=actor_of(request))
    return redirect(pattern)


def _find(request: HttpRequest, pattern_id: int) -> Pattern:
    return find_pattern(visible_repositories(request), pattern_id)


def patterns_of_sign(request: HttpRequest, sign: Sign) -> str:
    linked = list(sign.patterns.order_by("-occurrences"))
    return render_to_string("signs/linked_patterns.html", {"patterns": linked}) if linked else ""


def signs_of_pattern(request: HttpRequest, pattern: Pattern) -> str:
    linked = pattern.signs.select_related("repository")
    others = pattern.repository.signs.filter(ACTIVE).exclude(patterns=pattern)
    context = {
        "pattern": pattern,
        "linked": [(sign, state_of(sign)) for sign in linked],
        "others": others.order_by("-pk").values_list("ref", "title")[:SIGNS_LISTED],
    }
    if not linked.filter(ACTIVE).exists():
        context |= {
            "needs_sign": True,
            "solution": patterns.known_solution(pattern),
            "alike": patterns.signs_with_same_error(pattern)[:OFFERS_SHOWN],
            "offers": patterns.offers_for(pattern, visible_repositories(request))[:OFFERS_SHOWN],
        }
    return render_to_string("signs/pattern_card.html", context, request)
