from typing import Any

from django import template
from django.utils.safestring import SafeString

from claudestep.models import PullRequest, State, Task, TaskStatus
from core.pages.templatetags.signbook import badge
from core.text.wording import at_least

register = template.Library()

TONES: dict[str, str] = {
    State.OPEN: "info",
    State.MERGED: "good",
    TaskStatus.IN_PROGRESS: "info",
    TaskStatus.COMPLETED: "good",
}


@register.filter
def tone(state: str) -> str:
    return TONES.get(state, "")


@register.filter
def cost(row: Any) -> str:
    """For a row with `cost_usd`, `has_unknown_cost` and `has_lower_bound`."""
    return at_least(row.cost_usd, row.has_unknown_cost or row.has_lower_bound)


@register.simple_tag
def status_badge(task: Task) -> SafeString:
    return badge("gone") if task.gone else badge(task.get_status_display().lower(), tone(task.status))


@register.simple_tag
def state_badges(pull: PullRequest) -> SafeString:
    marks = {"stale": pull.is_stale, "orphan": pull.orphan}
    badges = badge("draft" if pull.draft and pull.state == State.OPEN else pull.state, tone(pull.state))
    for mark in filter(marks.get, marks):
        badges += SafeString(" ") + badge(mark, "warning")
    return badges + SafeString(" ") + badge("gone") if pull.gone else badges
