from pathlib import Path

import click
from django.conf import settings

from core.accounts.actors import COMMAND_LINE
from core.repos.commands import chosen_repositories, repo_filter
from core.terminal import json_option, print_json, print_table, say, spinner, warn
from learnings.agents.importing.cursors import FILE_NAME as BOOKMARKS
from learnings.agents.redacting import Redacted, erase_old_text, redact_stored


@click.command()
@repo_filter
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@json_option
def redact(name: str | None, dry_run: bool, as_json: bool) -> None:
    """Redact stored failures and records again, by today's rules. It cannot be undone."""
    results: dict[str, Redacted] = {}
    with spinner("Redacting") as progress:
        for repository in chosen_repositories(name):
            progress(repository.name)
            results[repository.name] = redact_stored(repository, dry_run=dry_run, by=COMMAND_LINE)
        if not dry_run:
            # An import's bookmarks hold the failures that still wait for a fix. It does without them.
            Path(settings.DATA_FOLDER, BOOKMARKS).unlink(missing_ok=True)
            erase_old_text()
    if as_json:
        rows = [
            {"name": key, "changed": one.changed, "signs_to_edit": one.signs} for key, one in results.items()
        ]
        print_json({"dry_run": dry_run, "repositories": rows})
        return
    print_table(
        ["Repository", "Stored text", "Would change" if dry_run else "Changed"],
        ([key, kind, f"{number:,}"] for key, one in results.items() for kind, number in one.changed.items()),
        empty="Everything stored already follows today's rules.",
    )
    for key, one in results.items():
        if one.signs:
            warn(f"{key}: these signs quote a removed value, and are yours to edit: {', '.join(one.signs)}")
    if dry_run:
        say("Dry run: nothing was changed.")
    elif any(one.changed for one in results.values()):
        copies = Path(settings.DATA_FOLDER, "backups")
        say(f"Backups, those in {copies} too, and files in git keep the old text. Change any secret in them.")
