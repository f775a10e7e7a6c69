"""The same decision on many signs. Whatever needs a closer look is left out, with the reason."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from django.db import transaction

from core.accounts.actors import Actor, require_reviewer
from core.errors import Refused
from learnings.signs import review
from learnings.signs.models import Sign

Verdict = Literal["approve", "reject"]
MOST_AT_ONCE = 500


@dataclass
class Tally:
    done: list[Sign] = field(default_factory=list)
    left: list[tuple[Sign, str]] = field(default_factory=list)


def reason_to_leave(sign: Sign, verdict: Verdict) -> str:
    if sign.conflicts:
        return sign.obstacle
    if not sign.is_reviewable:
        return "It is no longer in the backlog." if sign.gone_at else f"It is {sign.status} already."
    if verdict == "reject":
        return ""
    hidden = "It holds hidden characters." if sign.has_hidden_characters else ""
    return sign.obstacle or hidden or sign.target_warning


@transaction.atomic
def decide_all(
    signs: Iterable[tuple[Sign, int | None]], verdict: Verdict, *, by: Actor, reason: str = ""
) -> Tally:
    """Each sign comes with the revision that the reviewer saw."""
    require_reviewer(by)
    tally = Tally()
    # Repositories are always locked in this order.
    for sign, seen in sorted(signs, key=lambda pair: pair[0].repository_id):
        try:
            if left_because := reason_to_leave(sign, verdict):
                raise Refused(left_because)
            if verdict == "approve":
                review.approve(sign, by=by, seen=seen)
            else:
                review.reject(sign, by=by, seen=seen, reason=reason)
        except Refused as refusal:
            tally.left.append((sign, str(refusal)))
        else:
            tally.done.append(sign)
    return tally
