"""`signbook sessions`, `price`, `outcomes` and `redact`. `import`, `hook` and `mcp` are in `client`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import click
from django.conf import settings

from core.accounts.actors import COMMAND_LINE
from core.jobs.running import run_now
from core.repos.commands import chosen_repositories, repo_filter
from core.repos.models import Repository
from core.terminal import json_option, print_json, print_table, say, spinner, warn
from core.text.wording import count, dollars
from learnings.agents.client.importer import bookmarks
from learnings.agents.cost import services
from learnings.agents.explain.commands import DAY, print_causes
from learnings.agents.explain.sessions import by_cause
from learnings.agents.models import Price
from learnings.agents.outcomes.queries import SignOutcome, rows_for
from learnings.agents.outcomes.services import measure_all
from learnings.agents.protocol import Agent
from learnings.agents.sessions import coverage, queries
from learnings.agents.sessions.redaction import Redacted, erase_old_text, redact_stored
from learnings.agents.sessions.schemas import ModelPrice, SessionFilters
from learnings.agents.sessions.views import CLASS_NOUNS
from learnings.signs.models import Sign

TOKEN_HEADINGS = ["Input", "Output", "Cache write", "Cache read"]


@click.command()
@repo_filter
@click.option(
    "--by",
    type=click.Choice([*get_args(queries.Grouping), "session", "cause"]),
    default="model",
    show_default=True,
)
@click.option("--since", type=DAY, metavar="DAY", help="Sessions that started on or after this day.")
@click.option("--until", type=DAY, metavar="DAY", help="Sessions that started on or before this day.")
@click.option("--branch", help="Sessions that ended on this branch.")
@click.option("--team", metavar="NAME", help="One team's sessions.")
@click.option("--person", metavar="NAME", help="One person's sessions. Their failures are not counted.")
@click.option("--agent", type=click.Choice([agent.value for agent in Agent]), help="One agent's sessions.")
@click.option("--long", is_flag=True, help="Only long sessions with a large context.")
@json_option
def sessions(name: str | None, by: Any, as_json: bool, **filters: Any) -> None:
    """Show what imported sessions cost, and how often their tool calls failed."""
    wanted, known = SessionFilters(**filters), queries.sessions_of(chosen_repositories(name))
    chosen, totals = wanted.apply(known, by=COMMAND_LINE), wanted.totals(known, by=COMMAND_LINE)
    gap = coverage.gap(team=wanted.team, person=wanted.person)
    own_ways: dict[str, Any] = {"session": queries.session_rows, "cause": by_cause}
    rows: list[Any] = (
        own_ways[by](chosen) if by in own_ways else queries.cost_rows(chosen, by, by=COMMAND_LINE)
    )
    if as_json:
        print_json(asdict(totals) | {"not_reporting": gap.missing, f"by_{by}": [asdict(row) for row in rows]})
        return
    if not totals.sessions:
        say("No sessions. Import some with: signbook import")
        return
    if by == "cause":
        print_causes(rows)
        if old := chosen.filter(calls__gt=0, compactions=None).count():
            say(f"Subagents are not told apart in {count(old, 'session')} sent by 0.1. Import them again.")
    else:
        headings = [by.replace("_", " ").capitalize(), "Work" if by == "session" else "Sessions"]
        print_table([*headings, *TOKEN_HEADINGS, "Cost"], map(_cost_cells, rows))
    say(f"{count(totals.sessions, 'session')}; estimated cost {dollars(totals.cost_usd)}.")
    if gap:
        say(f"{gap} See: signbook report coverage")
    if totals.failures:
        classes = (count(size, CLASS_NOUNS[name]) for name, size in totals.failures.items())
        say(f"Failures: {', '.join(classes)}.")
    if totals.unpriced_models:
        models, affected = ", ".join(totals.unpriced_models), count(totals.unpriced_sessions, "session")
        say(f"In {affected}, the cost leaves out what has no price: {models}. Use: signbook price set")
    if totals.lower_bound_sessions:
        say(f"Output is a lower bound in {count(totals.lower_bound_sessions, 'session')}.")


def _cost_cells(row: queries.CostRow) -> list[object]:
    cost = (
        "unpriced"
        if row.cost_usd is None
        else dollars(row.cost_usd) + (" + unpriced" if row.unpriced else "")
    )
    second = row.label if isinstance(row, queries.SessionRow) else row.sessions
    return [row.name or "none", second, *(f"{number:,}" for number in row.tokens.values()), cost]


@click.group()
def price() -> None:
    """Set your own prices for models, in dollars per million tokens."""


@price.command("set")
@click.argument("model")
@click.option("--input", required=True, metavar="DOLLARS")
@click.option("--output", required=True, metavar="DOLLARS")
@click.option("--cache-write", metavar="DOLLARS", help="By default 1.25 times the input.")
@click.option("--cache-write-1h", metavar="DOLLARS", help="By default twice the input.")
@click.option("--cache-read", metavar="DOLLARS", help="By default a tenth of the input.")
def set_price(model: str, **rates: str | None) -> None:
    """Set a model's price, and work out every session's cost again."""
    services.set_price(model, rates, by=COMMAND_LINE)
    saved = Price.objects.get(model=model.strip())
    say(f"{services.describe(saved)}.")
    if "cache_read" in saved.assumed:
        warn(
            "A cache read is assumed to cost a tenth of the input. Most tokens are cache reads, "
            "and some models charge far less for them: give the real rate with --cache-read."
        )
    _recompute()


@price.command()
@click.argument("model")
def remove(model: str) -> None:
    """Go back to the published price, if there is one."""
    services.remove_price(model, by=COMMAND_LINE)
    _recompute()


@price.command("list")
@json_option
def list_prices(as_json: bool) -> None:
    """Show the prices that have been set."""
    if as_json:
        print_json([ModelPrice.from_orm(row).model_dump() for row in Price.objects.all()])
    else:
        rows = ([row.model, services.describe(row)] for row in Price.objects.all())
        print_table(["Model", "Price"], rows, empty="No price has been set; published prices apply.")


@price.command()
def recompute() -> None:
    """Work out every session's cost again, as after an upgrade or a change of time zone."""
    _recompute()


def _recompute() -> None:
    with spinner("Recomputing") as progress:
        done = run_now(services.recompute, key=services.JOB_KEY, progress=progress)
    say(f"Recomputed the cost of {count(done, 'session')}.")


@click.command()
@click.option("--repo", metavar="NAME", default="", help="Only this repository.")
@json_option
def outcomes(repo: str, as_json: bool) -> None:
    """Measure now whether each applied sign's failure is seen less often."""
    everything = Repository.objects.all()
    repositories = everything.narrowed_to(repo)
    measure_all(repositories)
    rows = rows_for(Sign.objects.filter(repository__in=repositories), everything)
    if as_json:
        print_json([row.as_json() for row in rows])
    else:
        headings = ["Repository", "Sign", "Tokens", "Outcome", "Sessions", "Proposed"]
        print_table(headings, map(_outcome_cells, rows), empty="No sign is applied yet.")


def _outcome_cells(row: SignOutcome) -> list[object]:
    proposed = " ".join(f"{one.action.capitalize()}: {one.reason}" for one in row.proposals)
    guarded = f" Its guard: {row.hits.summary}" if row.hits.summary else ""
    return [row.sign.repository, row.sign.ref, row.tokens, row.state, row.summary + guarded, proposed]


@click.command()
@repo_filter
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@json_option
def redact(name: str | None, dry_run: bool, as_json: bool) -> None:
    """Redact stored failures and records again, by today's rules. It cannot be undone."""
    results: dict[str, Redacted] = {}
    with spinner("Redacting") as progress:
        for repository in chosen_repositories(name):
            progress(repository.name)
            results[repository.name] = redact_stored(repository, dry_run=dry_run, by=COMMAND_LINE)
        if not dry_run:
            # An import's bookmarks hold the failures that still wait for a fix. It does without them.
            Path(settings.DATA_FOLDER, bookmarks.FILE_NAME).unlink(missing_ok=True)
            erase_old_text()
    if as_json:
        rows = [
            {"name": key, "changed": one.changed, "signs_to_edit": one.signs} for key, one in results.items()
        ]
        print_json({"dry_run": dry_run, "repositories": rows})
        return
    print_table(
        ["Repository", "Stored text", "Would change" if dry_run else "Changed"],
        ([key, kind, f"{number:,}"] for key, one in results.items() for kind, number in one.changed.items()),
        empty="Everything stored already follows today's rules.",
    )
    for key, one in results.items():
        if one.signs:
            warn(f"{key}: these signs quote a removed value, and are yours to edit: {', '.join(one.signs)}")
    if dry_run:
        say("Dry run: nothing was changed.")
    elif any(one.changed for one in results.values()):
        copies = Path(settings.DATA_FOLDER, "backups")
        say(f"Backups, those in {copies} too, and files in git keep the old text. Change any secret in them.")
