from collections import Counter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from learnings.agents.outcomes.charts import chart_of, period_of
from learnings.agents.outcomes.queries import STATES, Row, rows_for
from learnings.agents.outcomes.verdicts import State
from learnings.recorder.queries import chosen
from learnings.signs.models import Sign, Status

SIGNS_PER_PAGE = 20


@require_safe
def outcomes_page(request: HttpRequest) -> HttpResponse:
    visible, state = visible_repositories(request), request.GET.get("state", "")
    rows = rows_for(Sign.objects.filter(repository__in=chosen(request, request.GET.get("repo", ""))), visible)
    by_state = Counter(row.state for row in rows)
    shown = [row for row in rows if state in ("", row.state)]
    page = Paginator(shown, SIGNS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "title": "Are our signs helping?",
        "page": page,
        "cards": [_card(row) for row in page],
        "repositories": visible,
        "states": [(name, by_state[name]) for name in STATES],
        "signs": len(rows),
        "tokens": sum(row.tokens for row in rows),
        "less_often": by_state[State.LESS_OFTEN],
        "judged": by_state[State.LESS_OFTEN] + by_state[State.NO_CHANGE],
        "proposed": sum(len(row.proposals) for row in rows),
    }
    return render_page(request, "agents/outcomes.html", context)


def outcome_of_sign(request: HttpRequest, sign: Sign) -> str:
    if sign.status != Status.APPLIED:
        return ""
    rows = rows_for(Sign.objects.filter(pk=sign.pk), visible_repositories(request))
    return render_to_string("agents/outcome_panel.html", {"card": _card(rows[0])}, request) if rows else ""


def _card(row: Row) -> dict[str, object]:
    if row.outcome is None:
        return {"row": row}
    return {"row": row, "chart": chart_of(row.outcome), "period": period_of(row.outcome)}
