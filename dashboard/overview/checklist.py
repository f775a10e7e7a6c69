"""The first steps of a new installation. Each is ticked by what has arrived, never by hand."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from core.accounts.actors import actor_of
from core.accounts.machines.invocations import local_import_command, login_command
from core.accounts.models import User
from core.alerts.models import Channel


@dataclass(frozen=True)
class Step:
    title: str
    is_done: bool
    how: str
    """`Backticks` mark code."""
    commands: tuple[str, ...] = ()
    action: str = ""
    url: str = ""


def checklist(request: HttpRequest, contents: set[str]) -> list[Step]:
    """The steps that this member can take. Empty once all are done but those for a team."""
    actor, login, local_import = actor_of(request), login_command(request), local_import_command(request)
    connect = Step(
        "Connect a repository",
        "repositories" in contents,
        "Signbook reads its signs, failure records and pull requests. It writes nothing until somebody "
        "decides on a sign."
        if actor.is_admin
        else "Ask an admin to connect one, or to let your group see one.",
        action="Connect a repository",
        url=reverse("repository-connect") if actor.is_admin else "",
    )
    where = (
        "In another terminal. It offers to connect the repositories that they ran in."
        if local_import
        else "Sign in on the machine where your agent runs, and see what would be sent."
    )
    sessions = Step(
        "Import your sessions",
        "sessions" in contents,
        f"{where} Prompts, replies and file contents are left out.",
        (local_import or login,),
    )
    hook = Step(
        "Install the hook",
        "hook reports" in contents,
        "Signing in offers it. Then sessions report themselves, and agents are told of signs when they fail.",
        (login,),
    )
    steps = [sessions, connect, hook] if local_import else [connect, sessions, hook]
    if actor.can_review:
        how = "Signs are drafted from mistakes that recur, and read from `.claude/learnings/backlog.yaml`."
        action, url_name = ("Open the queue", "review") if "signs" in contents else ("Write one", "sign-add")
        url = reverse(url_name) if "repositories" in contents else ""
        steps.append(Step("Decide on a first sign", "decided signs" in contents, how, (), action, url))
    if all(step.is_done for step in steps):
        return []
    return steps + _for_a_team() if actor.is_admin else steps


def _for_a_team() -> list[Step]:
    has_company = User.objects.count() > 1
    invite = "A total is only as whole as the people who report."
    digest = "A channel gets this page's list every Monday: in Slack, by e-mail or by webhook."
    return [
        Step("Invite your team", has_company, invite, (), "Invite", reverse("invite")),
        Step("Get the digest", Channel.objects.exists(), digest, (), "Add a channel", reverse("alerts:add")),
    ]
