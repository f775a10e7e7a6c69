import click
from django.conf import settings

from core.accounts import encryption
from core.accounts.actors import COMMAND_LINE
from core.accounts.addresses import link_to
from core.accounts.api import MemberOut
from core.accounts.login.reset_links import issue_reset_path
from core.accounts.members import services
from core.accounts.members.forms import INVITATION_DAYS, invitation_form, member_form
from core.accounts.members.services import invite
from core.accounts.models import MEMBER_ROLES, Role, User
from core.terminal import json_option, print_json, print_table, say, warn
from core.text.wording import count

ROLE = click.Choice([role for role, _ in MEMBER_ROLES])
keep_tokens_option = click.option(
    "--keep-tokens", is_flag=True, help="Do not revoke the tokens that they made."
)


@click.group()
def member() -> None:
    """Invite, change and deactivate members, and reset passwords."""


@member.command("list")
@json_option
def list_members(as_json: bool) -> None:
    """List the members."""
    found = [MemberOut.from_orm(one) for one in User.objects.order_by("username").prefetch_related("groups")]
    if as_json:
        print_json([one.model_dump() for one in found])
        return
    print_table(
        ["Name", "E-mail", "Role", "Groups", "Active"],
        ([m.username, m.email, m.role, ", ".join(m.groups), "yes" if m.is_active else "no"] for m in found),
        empty="No members yet. Invite one with: signbook member invite --role admin",
    )


@member.command("invite")
@click.option("--role", type=ROLE, default=Role.VIEWER.value, show_default=True)
@click.option("--email", help="It becomes the member's address.")
@click.option("--group", "groups", metavar="NAME", multiple=True, help="Repeatable.")
@click.option("--days", default=INVITATION_DAYS, show_default=True, help="Days until the link expires.")
def invite_member(**values: object) -> None:
    """Print a link that lets one person create an account."""
    _, path = invite(invitation_form(values), by=COMMAND_LINE)
    _print_link(path)


@member.command("set")
@click.argument("name")
@click.option("--role", type=ROLE)
@click.option("--email")
@click.option("--group", "groups", metavar="NAME", multiple=True, help="Repeatable. Replaces their groups.")
@click.option("--runs-agents/--runs-no-agents", default=None, help="Whether Coverage expects their sessions.")
@keep_tokens_option
def set_member(name: str, groups: tuple[str, ...], keep_tokens: bool, **values: object) -> None:
    """Change a member's role, address or groups."""
    form = member_form(services.member_named(name), values | {"groups": groups or None})
    say(services.describe_access(services.change_member(form, by=COMMAND_LINE, keep_tokens=keep_tokens)))


@member.command()
@click.argument("name")
@keep_tokens_option
def deactivate(name: str, keep_tokens: bool) -> None:
    """End a member's sessions, and revoke the tokens and invitations that they made."""
    services.deactivate(services.member_named(name), by=COMMAND_LINE, keep_tokens=keep_tokens)
    say(f"{name} is signed out everywhere, and cannot sign in.")


@member.command()
@click.argument("name")
def reactivate(name: str) -> None:
    """Let a deactivated member sign in again."""
    services.reactivate(services.member_named(name), by=COMMAND_LINE)
    say(f"{name} can sign in again.")


@member.command()
@click.argument("name")
def reset_password(name: str) -> None:
    """Print a link that sets a new password. It is the way back for an admin who is locked out."""
    _print_link(issue_reset_path(services.member_named(name), by=COMMAND_LINE))


@click.command()
def rotate_key() -> None:
    """Encrypt stored credentials with a new key.

    The data folder's key is replaced for you. If you set SIGNBOOK_ENCRYPTION_KEY instead, make it
    NEW,OLD in every process, run this command, then drop OLD.
    """
    say(f"Encrypted {count(encryption.rotate_key(by=COMMAND_LINE), 'credential')} with the newest key.")


def _print_link(path: str) -> None:
    if not settings.PUBLIC_URL:
        warn("SIGNBOOK_PUBLIC_URL is not set. Change the link's host and port if Signbook runs elsewhere.")
    say(link_to(path))
