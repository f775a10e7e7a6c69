"""The sidebar."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from core.accounts.actors import actor_of

# Title, Material Symbols icon, URL name, then other path prefixes under which the entry is the current one.
Entry = tuple[str, ...]

FOR_MEMBERS: dict[str, list[Entry]] = {
    "": [
        ("Overview", "space_dashboard", "admin:index"),
        ("Reports", "bar_chart", "reports:first"),
        ("Repositories", "source", "admin:repos_repository_changelist", "/repositories/", "/repos/"),
    ],
    "Signs": [
        ("Review", "rate_review", "review"),
        ("All signs", "signpost", "admin:signs_sign_changelist"),
        ("Are they helping?", "monitoring", "agents:outcomes"),
        ("Instruction files", "description", "admin:signs_instructionfile_changelist", "/instructions/"),
    ],
    "Failures": [
        ("Patterns", "bug_report", "recorder:patterns"),
        ("Cascades", "crisis_alert", "recorder:cascades"),
        ("Unclassified", "inbox", "recorder:unclassified"),
        ("Epics", "flag", "recorder:epics"),
    ],
    "Cost and progress": [
        ("Sessions", "terminal", "admin:agents_session_changelist", "/sessions/"),
        ("Projects", "checklist", "admin:claudestep_project_changelist", "/projects/"),
        ("Pull requests", "merge", "admin:claudestep_pullrequest_changelist"),
    ],
    "More": [
        ("Records", "receipt_long", "admin:recorder_record_changelist", "/records/"),
        ("Blocked calls", "block", "agents:blocks"),
        ("Sharing", "share", "recorder:sharing"),
        ("Tasks", "task_alt", "admin:claudestep_task_changelist"),
        ("AI operations", "payments", "admin:claudestep_operation_changelist"),
    ],
}
FOR_ADMINS: dict[str, list[Entry]] = {
    "Administration": [
        ("Members", "person", "admin:accounts_user_changelist", "/members/"),
        ("Invitations", "person_add", "admin:accounts_invitation_changelist", "/invite/"),
        ("Groups", "group", "admin:auth_group_changelist"),
        ("API tokens", "key", "admin:accounts_token_changelist"),
        ("GitHub", "hub", "admin:github_connection_changelist", "/github/"),
        ("Model prices", "sell", "admin:agents_price_changelist"),
        ("Alerts", "notifications", "alerts:channels"),
        ("Jobs", "manufacturing", "admin:jobs_job_changelist"),
        ("Audit trail", "history", "admin:accounts_auditevent_changelist"),
    ],
}
FOLDED = ("More", "Administration")


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    if not request.user.is_authenticated:
        return []
    groups = FOR_MEMBERS | FOR_ADMINS if actor_of(request).is_admin else FOR_MEMBERS
    return [
        {
            "title": title,
            "collapsible": title in FOLDED,
            "items": [_item(request, *entry) for entry in entries],
        }
        for title, entries in groups.items()
    ]


def _item(request: HttpRequest, title: str, icon: str, url_name: str, *prefixes: str) -> dict[str, Any]:
    link = reverse(url_name)
    active = request.path == link if link == "/" else request.path.startswith((link, *prefixes))
    # Unfold's template asks for the last two, and a key that is missing costs it an exception each time.
    return {
        "title": title,
        "icon": icon,
        "link": link,
        "active": active,
        "link_callback": None,
        "badge": None,
    }
