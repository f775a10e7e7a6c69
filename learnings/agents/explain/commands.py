"""`signbook explain` and `signbook failures`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import click
from django.utils import timezone

from core.errors import NotFound, Refused
from core.repos.commands import chosen_repositories, repo_filter
from core.repos.models import Repository
from core.terminal import json_option, print_json, print_table, say
from core.text.wording import at_least, count, dollars, loss, shortened
from learnings.agents.cost.causes import CauseRow, cause_rows
from learnings.agents.explain import mistakes, sessions
from learnings.agents.explain.schemas import ListedFailure
from learnings.agents.models import Session
from learnings.agents.sessions.queries import sessions_of

DAY = click.DateTime(["%Y-%m-%d"])
COMMAND_CHARS = 60


@click.command()
@click.argument("key", metavar="SESSION")
@repo_filter
@click.option("--calls", "with_calls", is_flag=True, help="List every call to a model.")
@json_option
def explain(key: str, name: str | None, with_calls: bool, as_json: bool) -> None:
    """Say why a session cost what it did. The start of its id is enough."""
    session = _find(key, name)
    causes, why = cause_rows(vars(session)), sessions.why(session)
    calls = sessions.calls_of(session) if with_calls or as_json else []
    if as_json:
        named = {"id": session.key, "name": str(session), "cost_usd": session.cost_usd, "why": why}
        caveats = {"lower_bound": session.lower_bound, "unpriced": session.unpriced}
        parts = {"by_cause": list(map(asdict, causes)), "calls": list(map(asdict, calls))}
        print_json(named | caveats | parts)
        return
    cost = at_least(session.cost_usd, session.lower_bound or session.unpriced)
    say(f"{session}: estimated cost {cost}. {why}".strip())
    print_causes(causes)
    if calls:
        print_table(["Call", "Time", "Model", "Context", "Output", "Cost", ""], map(_call_cells, calls))


def print_causes(rows: Iterable[CauseRow]) -> None:
    cells = ([row.label, dollars(row.cost_usd), f"{row.share:.0%}"] for row in rows)
    print_table(["Cause", "Cost", "Share"], cells, empty="No call has a price, so there is nothing to split.")


def _find(key: str, repository: str | None) -> Session:
    visible = sessions_of(chosen_repositories(repository))
    found = list(visible.filter(key=key)[:2] or visible.filter(key__startswith=key)[:2])
    if not found:
        raise NotFound(f"No session's id starts with {key}. List them with: signbook sessions --by session")
    if len(found) > 1:
        raise Refused(
            f"Several sessions' ids start with {key}. Give more of the id, or name one with --repo."
        )
    return found[0]


def _call_cells(call: sessions.CallRow) -> list[object]:
    time = f"{timezone.localtime(call.at):%Y-%m-%d %H:%M:%S}" if call.at else ""
    figures = f"{call.context:,}", f"{call.output:,}", dollars(call.cost_usd)
    return [call.number, time, call.model, *figures, ", ".join(call.notes)]


@click.command()
@click.option("--repo", metavar="NAME", help="Only this repository.")
@click.option("--pattern", type=int, metavar="ID", help="Only this pattern's.")
@click.option("--sign", metavar="ID", help="Only those that this sign is about. It needs --repo.")
@click.option("--since", type=DAY, metavar="DAY", help="Only the failures of this day and later.")
@click.option("--until", type=DAY, metavar="DAY", help="Only the failures of this day and earlier.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True)
@json_option
def failures(limit: int, as_json: bool, **filters: Any) -> None:
    """Estimate what sessions' failures cost until their fixes, the dearest first."""
    found, _ = mistakes.FailureFilters.read(filters).apply(Repository.objects.all())
    total, rows = mistakes.losses_of(found), found[:limit]
    if as_json:
        print_json(asdict(total) | {"dearest": [ListedFailure.from_orm(row).model_dump() for row in rows]})
        return
    cells = (
        [loss(row.cost_usd, row.seconds), shortened(str(row), COMMAND_CHARS), row.session, row.session.key]
        for row in rows
    )
    print_table(["Cost (est.)", "Call", "Session", "Id"], cells, empty="No session has such a failure.")
    if total.cost_usd is not None:
        say(f"{count(total.failures, 'failure')} cost an estimated {total}.")
