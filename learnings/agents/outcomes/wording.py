"""An outcome in words. No before-and-after can tell a good sign from work that moved on, so none "works"."""

from core.text.wording import count
from learnings.agents.models import Outcome
from learnings.agents.outcomes.verdicts import FEWEST_AFFECTED, FEWEST_IN_BASELINE, LEFT_OUT_BEFORE, State

TONES = {
    State.LESS_OFTEN: "good",
    State.NO_CHANGE: "warning",
    State.NEVER_LOADED: "bad",
    State.COLLECTING: "info",
    State.NO_BASELINE: "",
    State.NOT_MEASURABLE: "",
}


def counts(outcome: Outcome) -> str:
    times = count(outcome.unplaced_before, "time")
    unplaced = f"{times} before and {outcome.unplaced_since} since, in no known session."
    if outcome.state == State.NOT_MEASURABLE and not (outcome.before_affected or outcome.since_affected):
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


def meaning(outcome: Outcome) -> str:
    if outcome.state == State.COLLECTING:
        if outcome.since == outcome.needed:
            return "It is judged once the newest of these sessions has had an hour to finish."
        return f"It is judged once, at {outcome.needed} sessions since."
    if outcome.state == State.NO_BASELINE:
        if outcome.sign.applied_at is None:
            return "The backlog does not say when it was applied, so there is no “before”."
        return (
            f"A comparison needs {FEWEST_IN_BASELINE} sessions before, {FEWEST_AFFECTED} of them affected, "
            f"besides the last {LEFT_OUT_BEFORE}. Importing older transcripts can supply them."
        )
    if outcome.state == State.NOT_MEASURABLE:
        return (
            "A sign is measured in sessions, and too many of these failures belong to no known one. "
            "Record them with a session id, and send those sessions by the hook or an import."
        )
    if outcome.state == State.NEVER_LOADED:
        return "No session that the hook watched had this sign."
    if outcome.state == State.LESS_OFTEN:
        return "Chance is unlikely to explain the drop. The sign may, or the work may have moved on."
    return "Chance could explain the difference. For a rare failure, that is so even if the sign helps."
