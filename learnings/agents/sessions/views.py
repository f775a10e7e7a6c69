from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import formats
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of
from core.pages.charts import Chart, Series
from core.pages.rendering import render_page
from core.repos.github.links import web_url_of
from core.repos.queries import visible_repositories
from learnings.agents.cost import services
from learnings.agents.explain.sessions import by_cause
from learnings.agents.explain.views import explanation, shown_causes
from learnings.agents.models import FAILURE_COUNTS, UNFLAGGED, Loaded, Session
from learnings.agents.protocol import Kind
from learnings.agents.sessions import coverage, people, queries, titles

TONES = {Kind.REAL: "bad", Kind.CHECK: "warning", Kind.BLOCKED: "info", Kind.IGNORED: ""}
CLASS_NOUNS = {
    "real": "mistake",
    "check": "red check",
    "blocked": "blocked call",
    "ignored": "ignored error",
    UNFLAGGED: "unflagged failure",
}
"""What people read for each of `FAILURE_COUNTS`."""
FAILURES_PER_PAGE = 100
MOST_BARS = 100
# The first day of the period that a day falls in, and how to label it.
PERIODS: dict[str, tuple[Callable[[date], date], str]] = {
    "day": (lambda day: day, "j M"),
    "week": (lambda day: day - timedelta(days=day.weekday()), "j M"),
    "month": (lambda day: day.replace(day=1), "M Y"),
}
ROWS_SUMMARISED = 5


@require_safe
def session_page(request: HttpRequest, session_pk: int) -> HttpResponse:
    chosen = queries.sessions_of(visible_repositories(request)).filter(pk=session_pk)
    session = get_object_or_404(chosen.select_related("repository"))
    failures = queries.failures_in_order(session)
    kind = request.GET.get("kind", "")
    if kind in FAILURE_COUNTS:
        failures = (
            failures.filter(flagged=False) if kind == UNFLAGGED else failures.filter(kind=kind, flagged=True)
        )
    else:
        failures = failures.exclude(kind=Kind.IGNORED)
    page = Paginator(failures, FAILURES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        **explanation(session),
        "title": "Session",
        "may_remove_title": titles.may_remove(session, actor_of(request)),
        "session": session,
        "person": people.person_of(session, actor_of(request)),
        "web_url": web_url_of(session.repository),
        "loaded": Loaded.objects.filter(repository=session.repository, session_key=session.key).first(),
        "by_model": queries.cost_rows(chosen, "model"),
        "by_day": queries.cost_rows(chosen, "day"),
        "by_branch": queries.cost_rows(chosen, "branch"),
        "sources": sorted({charge.get_source_display() for charge in session.charges.all()}),
        "page": page,
        "failures": [(failure, CLASS_NOUNS[failure.kind], TONES[Kind(failure.kind)]) for failure in page],
        "kind": kind,
        "classes": [(name, CLASS_NOUNS[name], size) for name, size in session.failure_counts.items() if size],
    }
    return render_page(request, "agents/session.html", context)


@require_POST
def remove_title(request: HttpRequest, session_pk: int) -> HttpResponse:
    session = get_object_or_404(queries.sessions_of(visible_repositories(request)), pk=session_pk)
    titles.remove_title(session, by=actor_of(request))
    return redirect(session)


@require_safe
def blocks_page(request: HttpRequest) -> HttpResponse:
    repositories, name = visible_repositories(request), request.GET.get("repo", "")
    blocks = queries.blocks(repositories.narrowed_to(name))
    context = {"title": "Blocked calls", "blocks": blocks, "repositories": repositories, "chosen": name}
    return render_page(request, "agents/blocks.html", context)


@require_POST
def recompute(request: HttpRequest) -> HttpResponse:
    services.request_recompute(by=actor_of(request))
    messages.success(request, "Every session's cost is being worked out again.")
    return redirect("admin:agents_price_changelist")


def list_summary(request: HttpRequest, sessions: QuerySet[Session], *, with_failures: bool) -> dict[str, Any]:
    """What stands above and below the list of sessions."""
    return {
        "totals": queries.totals(sessions, with_failures=with_failures),
        "gap": coverage.gap(team=request.GET.get("team"), person=request.GET.get("person")),
        "by_team": queries.cost_rows(sessions, "team"),
        "by_person": queries.cost_rows(sessions, "person", by=actor_of(request)),
        "by_agent": queries.cost_rows(sessions, "agent"),
        "causes": shown_causes(by_cause(sessions)),
        "by_model": queries.cost_rows(sessions, "model")[:ROWS_SUMMARISED],
        "by_branch": queries.cost_rows(sessions, "branch")[:ROWS_SUMMARISED],
        "cost_chart": _cost_chart(queries.cost_rows(sessions, "day")),
    }


def _cost_chart(rows: list[queries.CostRow]) -> Chart | None:
    """By day, or by the smallest longer period that fits all of the sessions."""
    priced = {row.name: row.cost_usd for row in rows if row.cost_usd is not None}
    if not priced:
        return None
    span = (max(priced) - min(priced)).days
    period = "day" if span < MOST_BARS else "week" if span < 7 * MOST_BARS else "month"
    start_of, label = PERIODS[period]
    bars = dict.fromkeys((start_of(min(priced) + timedelta(days=n)) for n in range(span + 1)), Decimal(0))
    for day, cost in priced.items():
        bars[start_of(day)] += cost
    labels = [formats.date_format(start, label) for start in bars]
    return Chart(f"Cost by {period}", labels, [Series("Cost", list(bars.values()))], unit="$")
