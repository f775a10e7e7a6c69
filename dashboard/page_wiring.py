"""Registers what only pages need. That happens when the URLs load, so commands start without it."""

from functools import cache

from django.contrib import admin

from claudestep.models import Operation, Project, PullRequest, Task
from core.alerts.models import Channel
from core.jobs.admin import MODELS_BY_KEY
from core.repos.github.views import github_panel
from core.repos.models import Repository
from core.repos.panels import repository_panel
from dashboard.projects.admin import OperationAdmin, ProjectAdmin, PullRequestAdmin, TaskAdmin
from dashboard.projects.views import projects_panel
from learnings.agents.drafts.views import evidence_panel
from learnings.agents.explain.views import losses_panel
from learnings.agents.guards.views import guard_cascades_panel, guard_of_sign
from learnings.agents.outcomes.views import outcome_of_sign
from learnings.agents.sessions.pattern_calls import calls_panel
from learnings.agents.unseen.views import unseen_sign_panel, unseen_signs_card
from learnings.recorder.cascades.admin import PANELS as CASCADE_PANELS
from learnings.recorder.patterns.views import MAIN_PANELS, SIDE_PANELS
from learnings.recorder.views import failures_panel
from learnings.signs.views.files import signs_card
from learnings.signs.views.patterns import patterns_of_sign, signs_of_pattern
from learnings.signs.views.queue import sign_panel


@cache
def wire_pages() -> None:
    admin.autodiscover()
    admin.site.register(Project, ProjectAdmin)
    admin.site.register(Task, TaskAdmin)
    admin.site.register(PullRequest, PullRequestAdmin)
    admin.site.register(Operation, OperationAdmin)
    # The Jobs page names the row behind a key such as "repository:7".
    MODELS_BY_KEY.update(repository=Repository, rollups=Repository, channel=Channel)

    # Cards appear in this order.
    for card in (github_panel, failures_panel, unseen_signs_card, signs_card, projects_panel):
        repository_panel(card)
    for panel in (evidence_panel, guard_of_sign, unseen_sign_panel, outcome_of_sign, patterns_of_sign):
        sign_panel(panel)
    MAIN_PANELS.extend([losses_panel, calls_panel])
    SIDE_PANELS.append(signs_of_pattern)
    CASCADE_PANELS.append(guard_cascades_panel)
