from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click
from django.db.models import Q
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.repos.commands import chosen_repositories, repo_filter, repo_option
from core.repos.models import Repository, WriteMode
from core.repos.publish.services import publish_now
from core.repos.publish.state import publish_state
from core.repos.queries import warnings_of
from core.repos.sync.services import sync_now
from core.terminal import json_option, print_json, print_table, say, spinner, warn
from core.text.wording import count
from learnings.signs import costs
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.guards.models import Guard, Mode
from learnings.signs.guards.services import remove_guard, set_guard
from learnings.signs.instructions.targets import ROOT_FILE
from learnings.signs.models import Backlog, Confidence, InstructionFile, Sign, Status
from learnings.signs.publish.preview import preview_decision
from learnings.signs.publish.repair import repair_diff, request_repair
from learnings.signs.queries import state_of
from learnings.signs.review import adding, decisions, duplicates
from learnings.signs.schemas import SignDetail, describe_in_detail, describe_signs

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
old_text_option = click.option("--old-text", metavar="LINES", help="Whole lines of the target to replace.")
new_text_option = click.option("--new-text", metavar="LINES", help="What replaces them. None removes them.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff and write nothing.")


@click.group()
def signs() -> None:
    """List, add and review signs, and write them back."""


@signs.command("list")
@repo_filter
@click.option("--status", help="pending, approved, rejected, applied or retired.")
@json_option
def list_signs(name: str | None, status: str | None, as_json: bool) -> None:
    """List signs."""
    found = Sign.objects.filter(repository__in=chosen_repositories(name)).select_related("repository")
    if status:
        found = found.filter(status=status.lower())
        if status.lower() not in Status.values and not found:
            raise click.BadParameter(f"Use one of {', '.join(Status.values)}.", param_hint="--status")
    if as_json:
        print_json(describe_signs(found))
        return
    losses = costs.losses_of([sign.pk for sign in found])
    headings = ["Repository", "Id", "Status", "Confidence", "Title", "Its mistake cost (est.)"]
    rows = (
        [s.repository.name, s.ref, state_of(s)[0], s.confidence, s.title, losses.get(s.pk, "")] for s in found
    )
    first = 1 if name else 0
    print_table(headings[first:], (row[first:] for row in rows), empty="No signs.")


@signs.command()
@repo_filter
@json_option
def files(name: str | None, as_json: bool) -> None:
    """List instruction files, and estimate what carrying each one costs a month."""
    present = InstructionFile.objects.filter(repository__in=chosen_repositories(name), gone_at=None)
    found = costs.with_carrying(present.select_related("repository"))
    if as_json:
        print_json([_file_as_json(file) for file in found])
        return
    rows = (
        [
            file.repository,
            file.path,
            file.line_count,
            file.tokens,
            file.carrying.amount if file.carrying else "unknown",
        ]
        for file in found
    )
    print_table(
        ["Repository", "File", "Lines", "Tokens", "A month (est.)"], rows, empty="No instruction files."
    )


def _file_as_json(file: Any) -> dict[str, Any]:
    own = {name: getattr(file, name) for name in ("path", "line_count", "tokens")}
    return {"repository": file.repository.name, **own, "carrying": file.carrying and asdict(file.carrying)}


@signs.command()
@repo_option
@click.argument("ref", metavar="ID")
@json_option
def show(name: str, ref: str, as_json: bool) -> None:
    """Show a sign, its evidence, likely duplicates, costs and diff.

    The diff is what approving it changes or, for an applied sign, what retiring it does.
    """
    sign = Repository.objects.named(name).signs.all().named(ref)
    if as_json:
        print_json(SignDetail.model_validate(describe_in_detail(sign)).model_dump())
        return
    say(f"{sign.title}\n{state_of(sign)[0]}, {sign.confidence} confidence, for {sign.path or sign.target}")
    if sign.said:
        say(sign.said)
    say(f"\nProblem: {sign.problem.strip()}\nSolution: {sign.solution.strip()}")
    if sign.is_correction:
        say(f"Old text: {sign.old_text}\nNew text: {sign.new_text or '(none: the lines are removed)'}")
    if hasattr(sign, "guard"):
        say(_describe_guard(sign.guard))
    elif hasattr(sign, "suggested_guard"):
        say(f"Suggested guard: `{sign.suggested_guard}`. {sign.suggested_guard.evidence}")
    _say_evidence(sign)
    if alike := [_describe_duplicate(near) for near in duplicates.nearest(sign) if near.is_likely_duplicate]:
        say(f"\nLikely duplicates: {', '.join(alike)}")
    preview = preview_decision(sign)
    if (cost := costs.cost_of(sign, preview)) and cost.in_words():
        say("\n" + "\n".join(cost.in_words()))
    if preview.diffs:
        is_written = sign.status in (Status.APPLIED, Status.RETIRED)
        say(f"\nWhat {'retiring' if is_written else 'approving'} it changes:")
        say("\n".join(map(str, preview.diffs)))
    for note in filter(None, [describe_signs([sign])[0]["held_back"], sign.target_warning, preview.note]):
        warn(note)


@signs.command()
@repo_option
@click.option("--title", required=True)
@click.option("--problem", required=True, help="What went wrong.")
@click.option("--solution", required=True, help="What to do instead.")
@click.option("--target", default=ROOT_FILE, show_default=True, help="The instruction file.")
@click.option("--confidence", type=click.Choice(Confidence.values), default=Confidence.MEDIUM.value)
@old_text_option
@new_text_option
def add(name: str, **values: Any) -> None:
    """Add a pending sign, and print its id. With --old-text it corrects a rule, and adds no lines."""
    given = {field: value for field, value in values.items() if value is not None}
    sign = adding.add_sign(Repository.objects.named(name), by=COMMAND_LINE, **given)
    say(sign.ref)
    if note := sign.obstacle or sign.target_warning:
        warn(note)


@signs.command()
@repo_option
@ids_argument
@click.option("--title")
@click.option("--problem")
@click.option("--solution")
@click.option("--target")
@click.option("--confidence", type=click.Choice(Confidence.values))
@old_text_option
@new_text_option
def edit(name: str, ids: tuple[str, ...], **values: str | None) -> None:
    """Change signs that are not applied yet. An approved one goes back to review."""
    _for_each(name, ids, "Edited", lambda sign: decisions.edit(sign, values, by=COMMAND_LINE))


@signs.command()
@repo_option
@ids_argument
@click.option("--target", metavar="PATH", help="Confirm a proposed target, or choose another.")
def approve(name: str, ids: tuple[str, ...], target: str | None) -> None:
    """Approve signs. `signs apply` writes them; a running server does so by itself."""
    _for_each(name, ids, "Approved", lambda sign: decisions.approve(sign, by=COMMAND_LINE, target=target))


@signs.command()
@repo_option
@ids_argument
@click.option("--reason", default="", help="It is written to the backlog.")
def reject(name: str, ids: tuple[str, ...], reason: str) -> None:
    """Reject signs."""
    _for_each(name, ids, "Rejected", lambda sign: decisions.reject(sign, by=COMMAND_LINE, reason=reason))


@signs.command()
@repo_option
@ids_argument
def retire(name: str, ids: tuple[str, ...]) -> None:
    """Take applied signs out of their instruction files. A corrected rule stays: see `revert`."""
    _for_each(name, ids, "Retired", lambda sign: decisions.retire(sign, by=COMMAND_LINE))


@signs.command()
@repo_option
@click.argument("ref", metavar="ID")
def revert(name: str, ref: str) -> None:
    """Add a pending correction that puts an applied one's old text back, and print its id."""
    say(adding.revert_correction(Repository.objects.named(name).signs.all().named(ref), by=COMMAND_LINE).ref)


@signs.command()
@repo_option
@ids_argument
def undo(name: str, ids: tuple[str, ...]) -> None:
    """Take back decisions that have not reached the default branch."""
    _for_each(name, ids, "Undid the decision on", lambda sign: decisions.undo(sign, by=COMMAND_LINE))


@signs.command()
@repo_option
@click.argument("ref", metavar="ID")
@click.option("--command", metavar="WORDS", help="The leading words. [default: as set, or as suggested]")
@click.option("--mode", required=True, type=click.Choice([*Mode.values, "off"]))
def guard(name: str, ref: str, command: str | None, mode: str) -> None:
    """Have the hook remind agents of a sign before a command runs, or block the command."""
    sign = Repository.objects.named(name).signs.all().named(ref)
    if mode == "off":
        remove_guard(sign, by=COMMAND_LINE)
        say(f"{sign.ref} has no guard now.")
    else:
        say(_describe_guard(set_guard(sign, command, Mode(mode), by=COMMAND_LINE)))


@signs.command()
@repo_option
@dry_run_option
def apply(name: str, dry_run: bool) -> None:
    """Write what is decided. The exit code is 1 if a sign was held back; the others are still written."""
    if held_back := _publish(Repository.objects.named(name), dry_run):
        way_out = (
            f"Change one with `signbook signs edit --repo {name} ID`, and approve it again; or reject it."
        )
        raise Refused("\n".join([*held_back, way_out]))


@signs.command()
@repo_option
@dry_run_option
def repair(name: str, dry_run: bool) -> None:
    """Rewrite a damaged backlog as valid YAML with every entry."""
    repository = Repository.objects.named(name)
    with spinner(f"Syncing {repository}") as step:
        sync_now(repository, step)
    diff = repair_diff(Backlog.of(repository))
    if diff is None:
        if problems := [line for line in warnings_of(repository) if line.startswith(BACKLOG_PATH)]:
            raise Refused("\n".join(["A repair cannot mend this. Edit the file by hand.", *problems]))
        say("Nothing to repair.")
    elif dry_run:
        say(str(diff))
    else:
        request_repair(repository, by=COMMAND_LINE)
        for reason in _publish(repository, dry_run=False):
            warn(reason)


def _for_each(name: str, ids: tuple[str, ...], done: str, decide: Callable[[Sign], None]) -> None:
    known = Repository.objects.named(name).signs.all()
    refusals = []
    for sign in [known.named(ref) for ref in dict.fromkeys(ids)]:
        was_approved = sign.status == Status.APPROVED
        try:
            decide(sign)
        except Refused as refusal:
            refusals.append(str(refusal))
            continue
        is_back = was_approved and sign.status == Status.PENDING
        say(f"{done} {sign.ref}.{' It waits for review again.' if is_back else ''}")
        if sign.status == Status.APPROVED and sign.obstacle:
            warn(f"{sign.ref} will be held back. {sign.obstacle}")
        elif sign.target_warning:
            warn(f"{sign.ref}: {sign.target_warning}")
    if refusals:
        raise Refused("\n".join(refusals))


def _publish(repository: Repository, dry_run: bool) -> list[str]:
    """Returns the reason for each sign that could not be written."""
    started = timezone.now()
    with spinner(f"Writing to {repository}") as step:
        outcome = publish_now(repository, by=COMMAND_LINE, dry_run=dry_run, progress=step)
    repository.refresh_from_db()
    state = publish_state(repository)
    for diff in outcome.diffs:
        say(str(diff))
    if delivery := outcome.delivery:
        merge_it = "" if delivery.mode == WriteMode.PUSH else f" Merge it into {repository.default_branch}."
        say(f"Pushed {delivery}: {delivery.subject}.{merge_it}")
    elif not outcome.diffs:
        say("Nothing new to write." + (f" {state.summary}." if state.unmerged else ""))
    if outcome.pull_request_url:
        say(f"Pull request: {outcome.pull_request_url}")
    for problem in state.problems:
        warn(problem)
    written = Q(status=Status.APPROVED, write_error="", gone_at=None) | Q(applied_at__gte=started)
    for sign in repository.signs.filter(written).exclude(path_warning=""):
        warn(f"{sign.ref}: {sign.path_warning}")
    return outcome.held_back


def _describe_guard(guard: Guard) -> str:
    return f"Guard: {guard}. {guard.obstacle or 'Sessions get it when they start or end a turn.'}"


def _say_evidence(sign: Sign) -> None:
    """Only a draft has any."""
    grounds = sign.grounds
    if "failing" not in grounds:
        return
    failures, sessions = count(grounds["failures"], "failure"), count(grounds["sessions"], "session")
    say(f"\n{failures} in {sessions}, the last on {sign.last_seen}.")
    for label, key in (("Failed:", "failing"), ("Error:", "error"), ("Worked:", "working")):
        if grounds[key]:
            say(f"{label:8}" + grounds[key].replace("\n", "\n" + " " * 8))
    if rule := grounds["rule"]:
        finding = "leads agents into this mistake" if rule["causes_it"] else "says so, and is not followed"
        say(f"{rule['path']} line {rule['line']} {finding}: {rule['text']}")


def _describe_duplicate(near: duplicates.Neighbour) -> str:
    what = f"{near.rule.path} line {near.rule.line}" if near.rule else near.sign and near.sign.ref
    return f"{what} ({near.score:.0%})"
