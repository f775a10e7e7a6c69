from collections import Counter
from datetime import date, timedelta

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import formats, timezone
from django.views.decorators.http import require_safe

from core.pages.charts import Chart, Series
from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from learnings.agents.models import Outcome
from learnings.agents.outcomes.queries import STATES, SignOutcome, rows_for
from learnings.agents.outcomes.timeline import DAYS_PER_BAR
from learnings.agents.outcomes.verdicts import OutcomeState
from learnings.signs.models import Sign, Status

SIGNS_PER_PAGE = 20


@require_safe
def outcomes_page(request: HttpRequest) -> HttpResponse:
    visible, state = visible_repositories(request), request.GET.get("state", "")
    rows = rows_for(
        Sign.objects.filter(repository__in=visible.narrowed_to(request.GET.get("repo", ""))), visible
    )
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
        "less_often": by_state[OutcomeState.LESS_OFTEN],
        "judged": by_state[OutcomeState.LESS_OFTEN] + by_state[OutcomeState.NO_CHANGE],
        "proposed": sum(len(row.proposals) for row in rows),
    }
    return render_page(request, "agents/outcomes.html", context)


def outcome_of_sign(request: HttpRequest, sign: Sign) -> str:
    if sign.status != Status.APPLIED:
        return ""
    rows = rows_for(Sign.objects.filter(pk=sign.pk), visible_repositories(request))
    return render_to_string("agents/outcome_panel.html", {"card": _card(rows[0])}, request) if rows else ""


def _card(row: SignOutcome) -> dict[str, object]:
    if row.outcome is None:
        return {"row": row}
    return {"row": row, "chart": _chart(row.outcome), "period": _period(row.outcome)}


def _chart(outcome: Outcome) -> Chart | None:
    if not outcome.bars or outcome.state == OutcomeState.NOT_MEASURABLE:
        return None
    numbers, affected, clean, left_out = zip(*outcome.bars, strict=True)
    series = [Series("Had the failure", affected, "bad"), Series("Did not", clean, "muted")]
    if any(left_out):
        series.append(Series("Lacked the sign", left_out, "warning"))
    applied = timezone.localdate(outcome.applied_at)
    return Chart(
        f"Sessions with and without the failure per {_period(outcome)}, around {_day(applied)}",
        [_day(applied + timedelta(days=number * outcome.days_per_bar)) for number in numbers],
        series,
        marker=(numbers.index(0), f"Applied {_day(applied)}"),
    )


def _period(outcome: Outcome) -> str:
    return DAYS_PER_BAR[outcome.days_per_bar]


def _day(day: date) -> str:
    return formats.date_format(day, "j M")
