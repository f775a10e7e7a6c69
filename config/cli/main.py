"""The `signbook` command."""

import sys
from dataclasses import dataclass
from pkgutil import resolve_name

import click

from core.environment import debugging
from core.errors import Refused, cause_of, is_about_a_file
from learnings.agents.client.address import address_for_import


@dataclass(frozen=True)
class Listed:
    """A command that is imported only when it runs, so that the others start quickly."""

    where: str
    summary: str
    needs_database: bool = True

    def load(self) -> click.Command:
        command: click.Command = resolve_name(self.where)
        return command


COMMANDS = {
    "serve": Listed("config.cli.serve:serve", "Run the dashboard and its worker.", needs_database=False),
    "web": Listed("config.cli.serve:web", "Run only the web server, when scaled out.", needs_database=False),
    "worker": Listed("config.cli.serve:worker", "Run only a worker, when scaled out.", needs_database=False),
    "beat": Listed("config.cli.serve:beat", "Run only the scheduler, when scaled out.", needs_database=False),
    "repo": Listed("core.repos.commands:repo", "Connect, list, change and remove repositories."),
    "github": Listed("core.repos.github.commands:github", "Connect to GitHub and pick repositories."),
    "sync": Listed("core.repos.commands:sync", "Read repositories now."),
    "signs": Listed("learnings.signs.commands:signs", "List, add and review signs, and write them back."),
    "check": Listed("dashboard.check:check", "Read one file and report its problems.", needs_database=False),
    "stats": Listed("dashboard.projects.commands:stats", "Show the progress and cost of projects."),
    "records": Listed("learnings.recorder.commands:records", "Record, resolve and list failures."),
    "patterns": Listed("learnings.recorder.commands:patterns", "Rank, curate and share patterns."),
    "import": Listed(
        "learnings.agents.client.importer.command:import_transcripts",
        "Import Claude Code transcripts.",
        needs_database=False,  # It calls `start_django` itself, if and when it needs to.
    ),
    "reflect": Listed(
        "learnings.agents.client.reflect.command:reflect",
        "Propose signs from what you typed to your agent.",
        needs_database=False,  # As `import`.
    ),
    "hook": Listed(
        "learnings.agents.client.hook.commands:hook",
        "The Claude Code hook, and its setup.",
        needs_database=False,
    ),
    "mcp": Listed(
        "learnings.agents.client.mcp.command:serve_mcp", "Serve agents over MCP.", needs_database=False
    ),
    "outcomes": Listed("learnings.agents.commands:outcomes", "Show whether signs are helping."),
    "sessions": Listed("learnings.agents.commands:sessions", "Show sessions' cost and failures."),
    "price": Listed("learnings.agents.commands:price", "Set your own prices for models."),
    "report": Listed("dashboard.reports.commands:report", "Show spend, delivery and the other reports."),
    "budget": Listed("dashboard.budgets.commands:budget", "Set and remove monthly budgets."),
    "rebuild-rollups": Listed("dashboard.reports.commands:rebuild_rollups", "Redo the sums behind reports."),
    "alerts": Listed("core.alerts.commands:alerts", "Set up, preview and test alert channels."),
    "member": Listed("core.accounts.commands:member", "Invite and deactivate members, and reset passwords."),
    "token": Listed("core.repos.tokens.commands:token", "Create, list and revoke API tokens."),
    "rotate-key": Listed("core.accounts.commands:rotate_key", "Encrypt stored credentials with a new key."),
    "redact": Listed("learnings.agents.commands:redact", "Redact stored failures by today's rules."),
    "backup": Listed("config.cli.maintenance:backup", "Save all data to one file.", needs_database=False),
    "restore": Listed("config.cli.maintenance:restore", "Load a backup.", needs_database=False),
    "doctor": Listed("config.cli.maintenance:doctor", "Check this installation.", needs_database=False),
}


def start_django() -> None:
    from config.cli import startup

    startup.start_django()


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        listed = COMMANDS.get(cmd_name)
        if listed is None:
            return None
        if listed.needs_database:
            start_django()
            if address_for_import():
                from core.terminal import warn

                warn(f"`{cmd_name}` uses this machine's database, not the server at SIGNBOOK_URL.")
        return listed.load()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, listed.summary) for name, listed in COMMANDS.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="signbook")
def signbook() -> None:
    """Lessons, failures and cost of your team's coding agents."""


def main() -> None:
    show_traceback = False
    try:
        show_traceback = debugging()
        signbook(prog_name="signbook", obj=start_django)
    except Exception as error:
        if show_traceback:
            raise
        from core.text.hidden import reveal

        is_expected = isinstance(error, Refused) or is_about_a_file(error)
        sys.exit(
            reveal(f"Error: {cause_of(error)}{'' if is_expected else ' (SIGNBOOK_DEBUG=1 shows where)'}")
        )
