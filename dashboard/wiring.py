"""Registers all that the dashboard offers, its rollups and budgets included."""

from django.contrib import admin

from claudestep.models import Operation, Project, PullRequest, Task
from claudestep.signals import project_renamed, project_saved
from core.alerts.models import Channel, Topic
from core.alerts.watching import watcher
from core.jobs.admin import MODELS_BY_KEY
from core.jobs.kinds import register_job, scheduler
from core.repos.models import Repository
from core.repos.panels import repository_panel
from dashboard.alerts import digest, events
from dashboard.budgets.services import move_budget
from dashboard.maintenance.retention import clean_up, enqueue_clean_up
from dashboard.projects.admin import OperationAdmin, ProjectAdmin, PullRequestAdmin, TaskAdmin
from dashboard.projects.queries import pull_requests_on
from dashboard.projects.views import projects_panel
from dashboard.rollups.changes import note_charges, note_project
from dashboard.rollups.services import enqueue_refreshes, refresh
from learnings.agents.sessions.pull_requests import FINDERS
from learnings.agents.signals import charges_changed


def wire() -> None:
    project_saved.connect(note_project)
    charges_changed.connect(note_charges)
    project_renamed.connect(move_budget)

    register_job(refresh)
    register_job(clean_up)
    scheduler(enqueue_refreshes)
    scheduler(enqueue_clean_up)

    watcher(Topic.BUDGET)(events.budgets_reached)
    watcher(Topic.CASCADE)(events.open_cascades)
    watcher(Topic.SYNC)(events.failing_syncs)
    watcher(Topic.SIGNS)(events.waiting_signs)
    watcher(Topic.DIGEST)(digest.weekly_digest)

    admin.site.register(Project, ProjectAdmin)
    admin.site.register(Task, TaskAdmin)
    admin.site.register(PullRequest, PullRequestAdmin)
    admin.site.register(Operation, OperationAdmin)
    repository_panel(projects_panel)

    # These join apps that may not import each other. Sessions find projects' pull requests by branch,
    # and the Jobs page names the row behind a key such as "repository:7".
    FINDERS.append(pull_requests_on)
    MODELS_BY_KEY.update(repository=Repository, rollups=Repository, channel=Channel)
