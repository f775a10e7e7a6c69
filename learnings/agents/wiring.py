from core.jobs.kinds import register_job, scheduler
from learnings.agents.cost.services import recompute
from learnings.agents.drafts.views import evidence_panel
from learnings.agents.live.shared_cascades import clear_quiet_cascades
from learnings.agents.outcomes.services import measure_due, schedule_measuring
from learnings.agents.outcomes.views import outcome_of_sign
from learnings.agents.sessions.pattern_calls import calls_panel
from learnings.recorder.patterns.views import MAIN_PANELS
from learnings.signs.views.queue import sign_panel


def wire() -> None:
    register_job(recompute)
    register_job(measure_due)
    scheduler(clear_quiet_cascades)
    scheduler(schedule_measuring)
    sign_panel(evidence_panel)
    sign_panel(outcome_of_sign)
    MAIN_PANELS.append(calls_panel)
