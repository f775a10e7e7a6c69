"""Registers all that the dashboard offers, its rollups and budgets included."""

from collections.abc import Iterator

from claudestep.signals import project_renamed, project_saved
from core.alerts.models import Channel, Topic
from core.alerts.watching import Event, watcher
from core.jobs.kinds import register_job, scheduler
from core.repos.github.readers import pull_requests_read
from dashboard.alerts import events
from dashboard.budgets.services import move_budget
from dashboard.maintenance.retention import clean_up, enqueue_clean_up
from dashboard.projects.queries import pull_requests_on
from dashboard.rollups.changes import note_charges, note_project
from dashboard.rollups.services import enqueue_refreshes, refresh
from dashboard.ties.listing import store_listed
from learnings.agents.sessions.pull_requests import FINDERS
from learnings.agents.signals import charges_changed


def wire() -> None:
    project_saved.connect(note_project)
    charges_changed.connect(note_charges)
    pull_requests_read.connect(store_listed)
    project_renamed.connect(move_budget)

    register_job(refresh)
    register_job(clean_up)
    scheduler(enqueue_refreshes)
    scheduler(enqueue_clean_up)

    watcher(Topic.BUDGET)(events.budgets_reached)
    watcher(Topic.CASCADE)(events.open_cascades)
    watcher(Topic.SYNC)(events.failing_syncs)
    watcher(Topic.SIGNS)(events.waiting_signs)
    watcher(Topic.DIGEST)(_weekly_digest)

    # Sessions find projects' pull requests by branch, though the two apps may not import each other.
    FINDERS.append(pull_requests_on)


def _weekly_digest(channel: Channel) -> Iterator[Event]:
    from dashboard.alerts.digest import weekly_digest  # It brings every report and the admin with it.

    return weekly_digest(channel)
