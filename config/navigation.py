"""The sidebar."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from core.accounts.actors import actor_of
from dashboard.contents import contents_for


class Entry(NamedTuple):
    title: str
    icon: str
    """One of the Material Symbols."""
    url_name: str
    needs: str = ""
    """The kind of data, in `dashboard.contents`, without which it folds away."""
    under: tuple[str, ...] = ()
    """Other path prefixes under which it is the current entry."""


FOR_MEMBERS = {
    "": [
        Entry("Overview", "space_dashboard", "admin:index"),
        Entry("Reports", "bar_chart", "reports:first", "repositories"),
        Entry(
            "Repositories", "source", "admin:repos_repository_changelist", under=("/repositories/", "/repos/")
        ),
    ],
    "Signs": [
        Entry("Review", "rate_review", "review", "signs"),
        Entry("All signs", "signpost", "admin:signs_sign_changelist", "signs"),
        Entry("Are they helping?", "monitoring", "agents:outcomes", "applied signs"),
        Entry("Guards", "shield", "agents:guards", "guards"),
        Entry(
            "Instruction files",
            "description",
            "admin:signs_instructionfile_changelist",
            "instruction files",
            ("/instructions/",),
        ),
    ],
    "Failures": [
        Entry("Patterns", "bug_report", "recorder:patterns", "failures", ("/recorder/pattern/",)),
        Entry("Cascades", "crisis_alert", "recorder:cascades", "cascades", ("/recorder/cascade/",)),
        Entry("Needs a category", "inbox", "recorder:unclassified", "uncategorised"),
        Entry("Epics", "flag", "recorder:epics", "epics"),
    ],
    "Cost and progress": [
        Entry("Sessions", "terminal", "admin:agents_session_changelist", "sessions", ("/sessions/",)),
        Entry("Projects", "checklist", "admin:claudestep_project_changelist", "projects", ("/projects/",)),
        Entry("Pull requests", "merge", "admin:claudestep_pullrequest_changelist", "pull requests"),
    ],
    "More": [
        Entry("Your machines", "laptop", "machines", under=("/device/",)),
        Entry("Records", "receipt_long", "admin:recorder_record_changelist", "failures", ("/records/",)),
        Entry("Blocked calls", "block", "agents:blocks", "blocked calls"),
        Entry("Export and import", "swap_vert", "recorder:sharing", "failures"),
        Entry("Tasks", "task_alt", "admin:claudestep_task_changelist", "tasks"),
        Entry("AI operations", "payments", "admin:claudestep_operation_changelist", "operations"),
    ],
}
FOR_ADMINS = {
    "Administration": [
        Entry("Members", "person", "admin:accounts_user_changelist", under=("/members/",)),
        Entry("Invitations", "person_add", "admin:accounts_invitation_changelist", under=("/invite/",)),
        Entry("Groups", "group", "admin:auth_group_changelist"),
        Entry("API tokens", "key", "admin:accounts_token_changelist"),
        Entry("GitHub", "hub", "admin:github_connection_changelist", under=("/github/",)),
        Entry("Model prices", "sell", "admin:agents_price_changelist"),
        Entry("Budgets", "savings", "reports:budgets"),
        Entry("Alerts", "notifications", "alerts:channels"),
        Entry("Jobs", "manufacturing", "admin:jobs_job_changelist"),
        Entry("Audit trail", "history", "admin:accounts_auditevent_changelist"),
    ],
}
FOLDED = ("More", "Administration")


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    if not request.user.is_authenticated:
        return []
    actor = actor_of(request)
    groups = FOR_MEMBERS | FOR_ADMINS if actor.is_admin else FOR_MEMBERS
    contents = contents_for(actor)
    return [
        {
            "title": title,
            "collapsible": title in FOLDED,
            "items": [_item(request, entry, contents) for entry in entries],
        }
        for title, entries in groups.items()
    ]


def _item(request: HttpRequest, entry: Entry, contents: set[str]) -> dict[str, Any]:
    link = reverse(entry.url_name)
    active = request.path == link if link == "/" else request.path.startswith((link, *entry.under))
    is_shown = active or not entry.needs or entry.needs in contents
    # Unfold's template asks for the last two, and a key that is missing costs it an exception each time.
    return {
        "title": entry.title,
        "icon": entry.icon,
        "link": link,
        "active": active,
        "has_permission": is_shown,
        "link_callback": None,
        "badge": None,
    }
