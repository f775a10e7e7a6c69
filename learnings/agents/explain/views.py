"""The pages of a session's calls and of what failures cost, and the cards that lead to them."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_safe

from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from learnings.agents.cost.causes import CauseRow, cause_rows
from learnings.agents.explain import charts, mistakes, sessions
from learnings.agents.explain.mistakes import FailureFilters
from learnings.agents.models import Session
from learnings.agents.sessions.queries import sessions_of
from learnings.recorder.models import Pattern

CALLS_PER_PAGE, FAILURES_PER_PAGE = 100, 50


def explanation(session: Session) -> dict[str, Any]:
    """What a session's page needs to say why it cost what it did."""
    calls, address = sessions.calls_of(session), reverse("agents:calls", args=[session.pk])

    def link(number: int) -> str:
        return f"{address}?page={(number - 1) // CALLS_PER_PAGE + 1}#call-{number}"

    pauses = [call.idle_seconds for call in calls if call.idle_seconds]
    return {
        "why": sessions.why(session),
        "causes": shown_causes(cause_rows(vars(session))),
        "call_charts": charts.call_charts(calls, link) if calls else (),
        "calls": len(calls),
        "pauses": len(pauses),
        "idle_seconds": sum(pauses),
        "losses": mistakes.losses_of(mistakes.costed(session.failures.all())),
    }


def shown_causes(rows: list[CauseRow]) -> list[tuple[CauseRow, str]]:
    """Those that cost something, the dearest first, each with its colour in the charts."""
    return [
        (row, charts.TONES[row.name]) for row in sorted(rows, key=lambda row: -row.cost_usd) if row.cost_usd
    ]


@require_safe
def calls_page(request: HttpRequest, session_pk: int) -> HttpResponse:
    session = get_object_or_404(sessions_of(visible_repositories(request)), pk=session_pk)
    page = Paginator(sessions.calls_of(session), CALLS_PER_PAGE).get_page(request.GET.get("page"))
    failures = {one.key: one for one in session.failures.only("key", "tool", "command", "session")}
    rows = [(call, [failures[key] for key in call.failures]) for call in page]
    context = {"title": "Calls", "session": session, "page": page, "rows": rows}
    return render_page(request, "agents/calls.html", context)


@require_safe
def failures_page(request: HttpRequest) -> HttpResponse:
    filters = FailureFilters.read(request.GET)
    failures, subject = filters.apply(visible_repositories(request))
    context = {
        "title": "What mistakes cost",
        "subject": subject,
        "filters": filters,
        "losses": mistakes.losses_of(failures),
        "page": Paginator(failures, FAILURES_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render_page(request, "agents/failures.html", context)


def losses_panel(request: HttpRequest, pattern: Pattern) -> str:
    if pattern.cost_usd is None:
        return ""
    link = reverse("agents:failures", query={"pattern": pattern.pk})
    return render_to_string("agents/pattern_losses.html", {"pattern": pattern, "link": link}, request)
