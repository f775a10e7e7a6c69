"""Gives the hook a repository's guards, and counts the hits that it reports."""

from django.utils import timezone
from django.utils.text import Truncator
from ninja import Field, Schema

from core.accounts.actors import Actor, require_contributor
from core.repos.models import Repository
from core.text.hidden import HIDDEN, one_line
from learnings.agents.live import hints
from learnings.agents.models import moment
from learnings.agents.protocol import MAX_TIME, NAME_CHARS
from learnings.recorder.models import CascadeAction, HookAction, Recorder
from learnings.signs.guards.models import Guard, Hit, HitKind, Mode
from learnings.signs.models import WORDING

ROOM_FOR_SOLUTION = 2000


class GuardForHook(Schema):
    id: str
    """The sign's."""
    title: str
    path: str
    command: str
    mode: Mode
    note: str
    """The sign, worded for the agent."""


class GuardsForHook(Schema):
    guards: list[GuardForHook]
    cascade_at: int
    """This many stops of one agent by one guard, within minutes, are a cascade."""
    pause_at: int
    """At this many Claude Code is paused. Codex cannot be, and is told to stop and ask the person."""


class HitReport(Schema):
    session: str = Field(min_length=1, max_length=NAME_CHARS)
    sign: str
    kind: HitKind
    call: str = Field("", max_length=NAME_CHARS)
    at: int = Field(ge=0, le=MAX_TIME)
    opens_cascade: bool = False


class Counted(Schema):
    counted: bool
    """False if it was counted before, or if there is no such sign."""


def guards_for_hook(repository: Repository) -> GuardsForHook:
    """Every setting has a `pause_at`, since it is Signbook that makes the agent loop."""
    recorder = Recorder.objects.filter(repository=repository).first() or Recorder()
    is_off, late = recorder.action == CascadeAction.OFF, 2 * recorder.threshold
    return GuardsForHook(
        guards=[_for_hook(guard) for guard in Guard.objects.filter(sign__repository=repository).in_force()],
        cascade_at=late if is_off else recorder.threshold,
        pause_at=late if is_off or recorder.hook_action != HookAction.PAUSE else recorder.threshold,
    )


def count_hit(repository: Repository, report: HitReport, *, by: Actor) -> Counted:
    """A hit may come late, so it counts even if the guard has ended since."""
    require_contributor(by)
    sign = repository.signs.filter(ref=report.sign).only("pk").first()
    if sign is None:
        return Counted(counted=False)
    at = min(moment(report.at), timezone.now())  # A laptop's clock may be wrong.
    facts = {"kind": report.kind, "at": at, "opens_cascade": report.opens_cascade}
    _, is_new = Hit.objects.get_or_create(facts, sign=sign, session_key=report.session, call=report.call)
    return Counted(counted=is_new)


def _for_hook(guard: Guard) -> GuardForHook:
    """In the sign's own words, as those are what the reviewer saw."""
    sign = guard.sign
    title, problem, solution = (HIDDEN.sub("", getattr(sign, field)) for field in WORDING)
    note = hints.note(hints.Advice(sign.ref, title, problem, solution, sign.found_in), ROOM_FOR_SOLUTION)
    return GuardForHook(
        id=sign.ref,
        title=Truncator(one_line(title)).chars(120),
        path=sign.get_absolute_url(),
        command=guard.command,
        mode=Mode(guard.mode),
        note=f"This repository's team has a reviewed note on `{guard.command}` (from Signbook).\n\n{note}",
    )
