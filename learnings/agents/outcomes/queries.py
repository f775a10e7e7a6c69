"""Each applied sign with its context cost, its outcome and what to do about it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import QuerySet

from core.repos.models import Repository
from core.text.wording import count
from learnings.agents.guards.counts import HitCounts, count_hits
from learnings.agents.models import Outcome
from learnings.agents.outcomes import proposals
from learnings.agents.outcomes.proposals import NextStep
from learnings.agents.outcomes.services import measurable
from learnings.agents.outcomes.verdicts import (
    FEWEST_AFFECTED,
    FEWEST_IN_BASELINE,
    LEFT_OUT_BEFORE,
    OutcomeState,
)
from learnings.signs.costs import tokens_by_block, tokens_of_applied
from learnings.signs.guards.models import Hit
from learnings.signs.models import InstructionFile, Sign, Status

TONES = {
    OutcomeState.LESS_OFTEN: "good",
    OutcomeState.NO_CHANGE: "warning",
    OutcomeState.NEVER_LOADED: "bad",
    OutcomeState.COLLECTING: "info",
    OutcomeState.NO_BASELINE: "",
    OutcomeState.NOT_MEASURABLE: "",
}
NO_PATTERN = "no pattern"
STATES = (*TONES, NO_PATTERN)
COUNTS = (
    "before",
    "before_affected",
    "since",
    "since_affected",
    "needed",
    "left_out",
    "unplaced_before",
    "unplaced_since",
    "measured_at",
)


@dataclass(frozen=True)
class SignOutcome:
    sign: Sign
    outcome: Outcome | None
    has_pattern: bool
    tokens: int
    """What it adds to each session that loads its file."""
    proposals: list[NextStep]
    hits: HitCounts

    @property
    def state(self) -> str:
        if self.outcome:
            return self.outcome.state
        return OutcomeState.COLLECTING if self.has_pattern else NO_PATTERN

    @property
    def tone(self) -> str:
        return "" if self.state == NO_PATTERN else TONES[OutcomeState(self.state)]

    @property
    def summary(self) -> str:
        if self.outcome:
            return _counts(self.outcome)
        return (
            "Its sessions are being counted." if self.has_pattern else "Link it to a pattern to measure it."
        )

    @property
    def meaning(self) -> str:
        return _meaning(self.outcome) if self.outcome else ""

    def as_json(self) -> dict[str, Any]:
        return {
            "repository": self.sign.repository.name,
            "id": self.sign.ref,
            "title": self.sign.title,
            "file": self.sign.found_in,
            "tokens": self.tokens,
            "state": self.state,
            "summary": self.summary,
            **{name: getattr(self.outcome, name, None) for name in COUNTS},
            "hits": vars(self.hits),
            "proposals": [vars(proposal) for proposal in self.proposals],
        }


def rows_for(signs: QuerySet[Sign], visible: QuerySet[Repository]) -> list[SignOutcome]:
    """The applied signs: those with a proposal first, then by state, then by cost."""
    applied = signs.filter(status=Status.APPLIED)
    with_pattern = set(measurable().filter(pk__in=applied).values_list("pk", flat=True))
    outcomes = {outcome.pk: outcome for outcome in Outcome.objects.filter(sign__in=applied)}
    offers, guards = proposals.offers(applied, visible), proposals.guards(applied)
    hits = count_hits(Hit.objects.filter(sign__in=applied))
    holders = InstructionFile.objects.filter(
        repository__in=applied.values("repository"), path__in=applied.values("found_in"), gone_at=None
    )
    files = {(file.repository_id, file.path): file for file in holders.defer("rules")}
    blocks_of = cache(tokens_by_block)

    rows = []
    for sign in applied.select_related("repository").defer("entry_text"):
        outcome = outcomes.get(sign.pk) if sign.pk in with_pattern else None
        if outcome:
            outcome.sign = sign
        own = proposals.for_outcome(sign, outcome)
        file = files.get((sign.repository_id, sign.block_in))
        tokens = max(0, tokens_of_applied(sign, blocks_of(file) if file else {}))
        if file:
            own = proposals.for_paths(file, _lines_of_block(file, sign)) or own
        # A sign that needs mending at home is not worth passing on.
        proposed = [own] if own else offers.get(sign.pk, []) if file else []
        if sign.pk in guards and not (own and own.action == "retire"):
            proposed = [own, guards[sign.pk]] if own else [guards[sign.pk]]
        counts = hits.get(sign.pk, HitCounts())
        rows.append(SignOutcome(sign, outcome, sign.pk in with_pattern, tokens, proposed, counts))
    return sorted(rows, key=lambda row: (not row.proposals, STATES.index(row.state), -row.tokens))


def _lines_of_block(file: InstructionFile, sign: Sign) -> range:
    ends = (block["end_line"] for block in file.blocks if block["line"] == sign.found_at_line)
    return range(sign.found_at_line, next(ends, 0) + 1)


def _counts(outcome: Outcome) -> str:
    times = count(outcome.unplaced_before, "time")
    unplaced = f"{times} before and {outcome.unplaced_since} since, in no known session."
    if outcome.state == OutcomeState.NOT_MEASURABLE and not (
        outcome.before_affected or outcome.since_affected
    ):
        return f"Recorded {unplaced}"
    sentence = (
        f"Seen in {outcome.before_affected} of {count(outcome.before, 'session')} before "
        f"and {outcome.since_affected} of {outcome.since} since."
    )
    if outcome.unplaced_before or outcome.unplaced_since:
        sentence += f" Also recorded {unplaced}"
    if outcome.left_out:
        sentence += f" Left out: {count(outcome.left_out, 'session')} that did not have the sign."
    return sentence


def _meaning(outcome: Outcome) -> str:
    """It never says that a sign works: a drop may also mean that the work has moved on."""
    if outcome.state == OutcomeState.COLLECTING:
        if outcome.since == outcome.needed:
            return "It is judged once the newest of these sessions has had an hour to finish."
        return f"It is judged once, at {outcome.needed} sessions since."
    if outcome.state == OutcomeState.NO_BASELINE:
        if outcome.sign.applied_at is None:
            return "The backlog does not say when it was applied, so there is no “before”."
        return (
            f"A comparison needs {FEWEST_IN_BASELINE} sessions before, {FEWEST_AFFECTED} of them affected, "
            f"besides the last {LEFT_OUT_BEFORE}. Importing older transcripts can supply them."
        )
    if outcome.state == OutcomeState.NOT_MEASURABLE:
        return (
            "A sign is measured in sessions, and too many of these failures belong to no known one. "
            "Record them with a session id, and send those sessions by the hook or an import."
        )
    if outcome.state == OutcomeState.NEVER_LOADED:
        return "No session that the hook watched had this sign."
    if outcome.state == OutcomeState.LESS_OFTEN:
        return "Chance is unlikely to explain the drop. The sign may have helped, or the work has moved on."
    return "Chance could explain the difference. For a rare failure, that is so even if the sign helps."
