"""The `signbook reflect` command."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from math import ceil
from pathlib import Path

import click
import msgspec

from core.environment import AS_STARTED
from core.errors import Refused, Unavailable
from core.terminal import GivenPath, json_option, note, print_json, say, spinner, warn
from core.text.wording import count, dollars
from learnings.agents.client.importer.command import MOST_WARNINGS
from learnings.agents.client.importer.destinations import configured_destination
from learnings.agents.client.reflect import dialogue
from learnings.agents.client.reflect.batches import Batch
from learnings.agents.client.reflect.history import History, gather
from learnings.agents.client.reflect.lessons import TypedLesson, failure_text
from learnings.agents.client.reflect.models import Claude, Model, choose_model
from learnings.agents.client.reflect.reflection import Reflection
from learnings.agents.protocol import Proposed

Work = Sequence[tuple[Reflection, Batch]]
Found = Mapping[Reflection, Sequence[TypedLesson]]
POSITIVE = click.IntRange(1, 10**6)


@click.command(context_settings={"show_default": True})
@click.argument("paths", nargs=-1, type=GivenPath(exists=True, readable=False))
@click.option(
    "--repo", metavar="NAME", help="The repository of PATHS. With no paths, read only its sessions."
)
@click.option(
    "--with",
    "named",
    metavar="claude|codex|none|COMMAND",
    help="The model. By default claude or else codex, if one is installed.",
)
@click.option(
    "--max-cost", type=click.FloatRange(0.01, 1000), default=3.0, help="Dollars that claude may spend."
)
@click.option("--max-batches", type=POSITIVE, default=10, help="Calls to the model in one run.")
@click.option("--batch-kb", type=POSITIVE, default=80, help="New text in each call.")
@click.option("--timeout", type=POSITIVE, default=600, help="Seconds for each call.")
@click.option("--again", is_flag=True, help="Also read what was read before.")
@click.option(
    "--dry-run", is_flag=True, help="Print the unread moments. Call no model; send and store nothing."
)
@click.option("--yes", is_flag=True, help="Send the model's lessons without asking.")
@json_option
@click.pass_obj
def reflect(
    start_django: Callable[[], None] | None,
    paths: tuple[Path, ...],
    repo: str | None,
    named: str | None,
    max_cost: float,
    max_batches: int,
    batch_kb: int,
    timeout: int,
    again: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Propose signs from what you typed to Claude Code or Codex, by default in the sessions that they keep.

    Your words are redacted, and go only to the model. The server gets the signs that you choose to send.
    """
    model = None if dry_run else choose_model(named, AS_STARTED or os.environ, timeout)
    destination = configured_destination(start_django)
    if not dry_run:
        destination.check(repo, reviewer=False)
    with spinner("Reading transcripts"):
        history = gather(paths, repo, destination.repositories())
    _report_problems(history)
    reflections = [
        Reflection(destination, name, history.moments[name], batch_kb * 1000, again=again)
        for name in ([repo] if repo else sorted(history.moments))
    ]
    work = [(reflection, batch) for reflection in reflections for batch in reflection.batches]
    if dry_run:
        _print_moments(work, as_json)
        return
    may_ask = not (yes or as_json)
    failure = _consult(model, work, max_batches, Decimal(str(max_cost)), may_ask=may_ask)
    found = {one: one.lessons() if model else one.repeats() for one in reflections}
    sent: list[Proposed] = []
    if yes and model:  # Without a model a lesson is the person's own words, which never leave unseen.
        failure = _send_all(found, sent) or failure
    if as_json:
        print_json(_as_json(found, sent, model, failure))
    elif any(found.values()):
        _offer(found, sent, may_ask=may_ask, has_model=bool(model))
    elif not failure:
        say("No new lesson was found.")
    if failure:
        raise Refused(f"{failure} Nothing is lost: the next run goes on from here.")


def _report_problems(history: History) -> None:
    for warning in history.warnings[:MOST_WARNINGS]:
        warn(warning)
    if len(history.warnings) > MOST_WARNINGS:
        warn(f"{count(len(history.warnings) - MOST_WARNINGS, 'more file')} could not be read.")
    if history.left_over:
        warn(
            f"Left out: {count(history.left_over, 'session')} of no connected repository. "
            "Connect it, or give their folder and --repo."
        )


def _print_moments(work: Work, as_json: bool) -> None:
    moments = [moment for _, batch in work for moment in batch.moments]
    failures = [failure_text(failure) for _, batch in work for failure in batch.failures]
    if as_json:
        keys = "session", "signal", "text", "context"
        print_json(
            {"moments": [{key: getattr(one, key) for key in keys} for one in moments], "failures": failures}
        )
        return
    for moment in moments:
        say(f"{moment.session[:8]}  {moment.signal}{moment.context and ', after '}{moment.context}")
        say(f"    {moment.text}")
    for failure in failures:
        say(f"recurring failure\n    {failure}")
    note(f"Dry run: nothing was sent or stored. A model would read {_amount(work)}.")


def _amount(work: Work) -> str:
    sessions = [moment.session for _, batch in work for moment in batch.moments]
    failures = sum(len(batch.failures) for _, batch in work)
    return (
        f"{count(len(sessions), 'moment')} of {count(len(set(sessions)), 'session')}"
        + (f" and {count(failures, 'recurring failure')}" if failures else "")
        + f" ({ceil(sum(batch.size for _, batch in work) / 1000):,} KB)"
    )


def _consult(
    model: Model | None, work: Work, most_batches: int, most_dollars: Decimal, *, may_ask: bool
) -> Refused | None:
    if model is None:
        note("No model is used, so these are your own words: what you repeated, or stated as a rule.")
    elif not work:
        note("Nothing is new since the last run. --again reads it all once more.")
    else:
        _announce(work, model, most_batches, most_dollars)
        if may_ask and sys.stdin.isatty():
            click.confirm("Go on?", default=True, abort=True)
        return _read(work[:most_batches], model, most_dollars)
    return None


def _announce(work: Work, model: Model, most_batches: int, most_dollars: Decimal) -> None:
    now, later = work[:most_batches], work[most_batches:]
    names = ", ".join(dict.fromkeys(reflection.repository for reflection, _ in now))
    cap = f", for at most about {dollars(most_dollars)}" if isinstance(model, Claude) else ""
    note(f"{model.program.name} will read {_amount(now)} from {names}, in {count(len(now), 'call')}{cap}.")
    note("It also gets the repository's rules and signs, and related moments that were read before.")
    if later:
        note(f"That leaves {_amount(later)} for the next run, or for a higher --max-batches.")


def _read(work: Work, model: Model, most_dollars: Decimal) -> Refused | None:
    """Returns what ended it early, if anything did."""
    try:
        with spinner(f"Asking {model.program.name}") as step:
            for number, (reflection, batch) in enumerate(work, 1):
                step(f"{number} of {len(work)}")
                if (left := most_dollars - (model.cost or 0)) <= 0:
                    return Refused(
                        f"The spending cap of {dollars(most_dollars)} is reached. Raise --max-cost."
                    )
                reflection.read(batch, model, left)
    except Refused as failure:
        return failure
    finally:
        note(
            f"Cost: {dollars(model.cost)}" + (f" ({count(model.tokens, 'token')})." if model.tokens else ".")
        )
        if dropped := sum(reflection.dropped for reflection in dict(work)):
            warn(f"Dropped {count(dropped, 'lesson')} with an invented quote or unusable text.")
    return None


def _send_all(found: Found, sent: list[Proposed]) -> Refused | None:
    """Adds to `sent`, and returns the last refusal. A lesson that is refused holds up no other."""
    failure = None
    for reflection, lessons in found.items():
        for lesson in lessons:
            try:
                sent.append(reflection.send(lesson))
            except Unavailable as error:
                return error
            except Refused as error:
                failure = Refused(f"“{lesson.title}” was not sent. {error}")
    return failure


def _offer(found: Found, sent: Sequence[Proposed], *, may_ask: bool, has_model: bool) -> None:
    if may_ask:
        with suppress(click.Abort):
            for reflection, lessons in found.items():
                dialogue.decide(reflection, lessons)
        say("\nAny lesson that you neither sent nor skipped is offered again next time.")
    elif has_model:
        for proposed in sent:
            dialogue.tell(proposed)
    else:
        for reflection, lessons in found.items():
            for lesson in lessons:
                dialogue.show(lesson, reflection.repository)
        say("Nothing was sent, since these are your own words. Run it without --yes to pick and edit them.")


def _as_json(
    found: Found, sent: Sequence[Proposed], model: Model | None, failure: Refused | None
) -> dict[str, object]:
    keys = "title", "problem", "solution", "quote", "ignored_rule"
    return {
        "model": model and model.program.name,
        "cost_usd": model and model.cost,
        "lessons": [
            {"repository": reflection.repository, "sessions": len(lesson.sessions)}
            | {key: getattr(lesson, key) for key in keys}
            for reflection, lessons in found.items()
            for lesson in lessons
        ],
        "dropped": sum(reflection.dropped for reflection in found),
        "sent": msgspec.to_builtins(sent),
        "error": failure and str(failure),
    }
