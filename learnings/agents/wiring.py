from core.accounts.signals import team_name_changed, teams_changed
from core.jobs.kinds import register_job, scheduler
from core.repos.sources import register_source
from learnings.agents.cost.services import recompute
from learnings.agents.drafts import manifests
from learnings.agents.explain.carrying import latest_month
from learnings.agents.explain.mistakes import losses_by_sign
from learnings.agents.live.shared_cascades import clear_quiet_cascades
from learnings.agents.outcomes.services import measure_due, schedule_measuring
from learnings.agents.sessions.owners import fill_in_teams, follow_team_name
from learnings.signs import costs


def wire() -> None:
    teams_changed.connect(fill_in_teams)
    team_name_changed.connect(follow_team_name)
    register_source(manifests.SOURCE)
    register_job(recompute)
    register_job(measure_due)
    scheduler(clear_quiet_cascades)
    scheduler(schedule_measuring)
    costs.REGISTERED.append(costs.Sessions(latest_month, losses_by_sign))
