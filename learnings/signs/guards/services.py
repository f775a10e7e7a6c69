"""A reviewer sets and removes guards. Nothing else does: no file, and no agent's token."""

import re

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import Actor, require_reviewer
from core.accounts.audit import audit
from core.errors import Refused
from core.text.hidden import reveal
from core.text.redaction import MARK, holds_secret
from learnings.signs.guards.models import LONGEST_COMMAND, Guard, Mode, Suggestion, wording_digest
from learnings.signs.models import Sign, Status
from learnings.signs.queries import state_of
from learnings.signs.review.decisions import lock_sign

NOT_IN_A_WORD = re.compile(r"[^\w\s@%+=:,./~^-]")
EXAMPLE = "such as git push --force"


@transaction.atomic
def set_guard(sign: Sign, command: str | None, mode: Mode, *, by: Actor, seen: int | None = None) -> Guard:
    """With no `command`, it keeps the guard's words, or takes the suggested ones."""
    require_reviewer(by)
    lock_sign(sign, seen)
    if not can_have_guard(sign):
        raise Refused(
            f"{sign.ref} is {state_of(sign)[0]}. Only a sign that agents get, or may get, has a guard."
        )
    if sign.has_secret or not sign.solution:
        raise Refused(f"Agents are told the sign, so {sign.ref} needs a solution and no {MARK}. Edit it.")
    earlier = Guard.objects.filter(sign=sign).first()
    if command is None:
        known = earlier or Suggestion.objects.filter(sign=sign).first()
        command = known.command if known else ""
    guard = Guard(sign=sign, command=plain_words(command), mode=mode, wording=wording_digest(sign))
    if earlier and (str(earlier), earlier.wording) == (str(guard), guard.wording):
        return earlier
    guard.set_by, guard.set_at = by.name, timezone.now()
    guard.save()
    _add_history(guard, "guard set", by)
    return guard


@transaction.atomic
def remove_guard(sign: Sign, *, by: Actor) -> None:
    """The sign keeps its hits."""
    require_reviewer(by)
    lock_sign(sign, None)
    if guard := Guard.objects.filter(sign=sign).first():
        _add_history(guard, "guard removed", by)
        guard.delete()


def can_have_guard(sign: Sign) -> bool:
    return sign.is_editable or (sign.status == Status.APPLIED and not sign.is_missing_from_file)


def plain_words(command: str) -> str:
    """The words with one space between them. Refuses what is no leading words of a single command."""
    words = command.split()
    if not words or words[0].startswith("-") or "=" in words[0]:
        raise Refused(f"A guard needs the leading words of a command, the program first, {EXAMPLE}")
    if odd := NOT_IN_A_WORD.search(command):
        raise Refused(
            f"A guard compares plain words, so it cannot hold “{reveal(odd[0])}”. Give the leading words of "
            f"one command, with no quotes or patterns, {EXAMPLE}"
        )
    if len(joined := " ".join(words)) > LONGEST_COMMAND:
        raise Refused(f"A guard holds {LONGEST_COMMAND} characters at most. Give only the first words.")
    if holds_secret(joined):
        raise Refused("These words hold a secret, and would be sent to every laptop. Leave that out.")
    return joined


def _add_history(guard: Guard, action: str, by: Actor) -> None:
    """Not `status.add_history`: no file holds a guard, so the sign need not be published again."""
    sign = guard.sign
    sign.decisions.create(actor=by.name, action=action, note=str(guard))
    audit(by, action, sign.ref, repository=sign.repository, note=str(guard))
