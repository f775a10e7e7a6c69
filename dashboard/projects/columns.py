"""Cells that several admin lists and inlines share."""

import json
from typing import Any

from django.contrib import admin
from django.utils.html import format_html

from claudestep.models import Operation, PullRequest, Task
from claudestep.templatetags.claudestep import cost as cost_in_words
from claudestep.templatetags.claudestep import state_badges
from core.pages.templatetags.signbook import ago, badge
from core.repos.github.addresses import web_url_of
from core.text.wording import dollars


@admin.display(description="Cost", ordering="cost_usd")
def cost(row: Any) -> str:
    return cost_in_words(row)


@admin.display(description="Cost", ordering="cost_usd")
def reported_cost(operation: Any) -> str:
    """Says so where the amount counts nowhere. The operation comes from `mark_replaced`."""
    reason = operation.get_left_out_display() or (
        "Its sessions count instead" if operation.is_replaced else ""
    )
    amount = dollars(operation.cost_usd)
    return format_html("<s>{}</s> {}", amount, badge(reason)) if reason else amount


@admin.display(description="Other fields in the file")
def other_fields(row: Task | PullRequest | Operation) -> str:
    if not row.unknown_fields:
        return "None"
    return format_html('<pre class="sb-pre">{}</pre>', json.dumps(row.unknown_fields, indent=2))


@admin.display(description="State", ordering="state")
def marks(pull: PullRequest) -> str:
    return state_badges(pull)


@admin.display(description="Opened", ordering="created_at")
def opened(pull: PullRequest) -> str:
    return ago(pull.created_at)


@admin.display(description="Workflow run", ordering="run_id")
def run(operation: Operation) -> str:
    if not operation.run_id:
        return "unknown"
    return link_to_github(operation.pull_request, f"actions/runs/{operation.run_id}", str(operation.run_id))


def link_to_github(pull: PullRequest, path: str, text: str) -> str:
    web_url = web_url_of(pull.project.repository)
    return format_html('<a class="sb-link" href="{}/{}">{}</a>', web_url, path, text) if web_url else text
