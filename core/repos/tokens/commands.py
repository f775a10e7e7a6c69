from datetime import timedelta

import click
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.members.services import member_named
from core.accounts.models import Role, Token
from core.errors import NotFound
from core.repos.models import Repository
from core.repos.tokens.api import TokenOut
from core.repos.tokens.services import issue_token, reach_of, revoke_token
from core.terminal import json_option, print_json, print_table, say
from core.text.wording import count


@click.group()
def token() -> None:
    """Create, list and revoke API tokens."""


@token.command()
@click.argument("name")
@click.option("--role", type=click.Choice(Role.values), required=True)
@click.option(
    "--repo", "names", metavar="NAME", multiple=True, help="Narrow it to this repository. Repeatable."
)
@click.option("--days", type=click.IntRange(1, 36500), help="Let it expire after this many days.")
def create(name: str, role: str, names: tuple[str, ...], days: int | None) -> None:
    """Print a new token. It cannot be shown again."""
    repositories = [Repository.objects.named(repository) for repository in names]
    expires_at = timezone.now() + timedelta(days=days) if days else None
    _, secret = issue_token(
        name, Role(role), by=COMMAND_LINE, repositories=repositories, expires_at=expires_at
    )
    say(secret)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that still work."""
    tokens = [one for one in Token.objects.prefetch_related("repositories", "member") if one.is_usable]
    if as_json:
        print_json([TokenOut.from_orm(one).model_dump() for one in tokens])
        return
    print_table(
        ["Name", "Ends in", "Role", "Repositories", "Last used"],
        (
            [t.name, t.ending, t.role, reach_of(t), t.last_used_at.date() if t.last_used_at else "never"]
            for t in tokens
        ),
        empty="No tokens yet. Make one with: signbook token create NAME --role agent",
    )


@token.command()
@click.argument("name")
@click.option("--member", metavar="USERNAME", help="NAME is a machine of this member.")
def revoke(name: str, member: str | None) -> None:
    """Revoke every token with this name."""
    tokens = list(
        Token.objects.filter(name=name, member=member_named(member) if member else None, revoked_at=None)
    )
    if not tokens:
        raise NotFound(f"There is no token called {name}. For a member's machine, give their --member.")
    for one in tokens:
        revoke_token(one, by=COMMAND_LINE)
    say(f"Revoked {count(len(tokens), 'token')}.")
