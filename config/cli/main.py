"""The `signbook` command."""

import gc
import os
import sys
from dataclasses import dataclass
from io import TextIOWrapper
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


SECTIONS = {
    "Laptop Commands": {
        **{
            name: Listed(f"learnings.agents.client.login:{name}", summary, needs_database=False)
            for name, summary in (
                ("login", "Sign this machine in to a server."),
                ("logout", "Sign this machine out."),
                ("whoami", "Show this machine's server and member."),
            )
        },
        "import": Listed(
            "learnings.agents.client.importer.command:import_transcripts",
            "Import Claude Code and Codex sessions.",
            needs_database=False,  # It calls `start_django` itself, if and when it needs to.
        ),
        "hook": Listed(
            "learnings.agents.client.hook.commands:hook",
            "Set up the hook for Claude Code or Codex.",
            needs_database=False,
        ),
        "reflect": Listed(
            "learnings.agents.client.reflect.command:reflect",
            "Propose signs from what you typed to your agent.",
            needs_database=False,  # As `import`.
        ),
        "mcp": Listed(
            "learnings.agents.client.mcp.command:serve_mcp", "Serve agents over MCP.", needs_database=False
        ),
    },
    "Repository and Sign Commands": {
        "repo": Listed("core.repos.commands:repo", "Connect, list, change and remove repositories."),
        "github": Listed("core.repos.github.commands:github", "Connect to GitHub and pick repositories."),
        "sync": Listed("core.repos.commands:sync", "Read repositories now."),
        "signs": Listed("learnings.signs.commands:signs", "List, add and review signs, and write them back."),
        "outcomes": Listed("learnings.agents.commands:outcomes", "Show whether signs are helping."),
        "check": Listed(
            "dashboard.check:check", "Read one file and report its problems.", needs_database=False
        ),
    },
    "Failure and Cost Commands": {
        "patterns": Listed("learnings.recorder.commands:patterns", "Rank, curate and share patterns."),
        "records": Listed("learnings.recorder.commands:records", "Record, resolve and list failures."),
        "failures": Listed("learnings.agents.explain.commands:failures", "Estimate what mistakes cost."),
        "sessions": Listed("learnings.agents.commands:sessions", "Show sessions' cost and failures."),
        "explain": Listed("learnings.agents.explain.commands:explain", "Say why a session cost what it did."),
        "report": Listed("dashboard.reports.commands:report", "Show spend, delivery and the other reports."),
        "stats": Listed("dashboard.projects.commands:stats", "Show the progress and cost of projects."),
        "budget": Listed("dashboard.budgets.commands:budget", "Set and remove monthly budgets."),
        "price": Listed("learnings.agents.commands:price", "Set your own prices for models."),
        "alerts": Listed("dashboard.alerts.commands:alerts", "Set up, preview and test alert channels."),
    },
    "Server Commands": {
        "serve": Listed("config.cli.serve:serve", "Run the dashboard and its worker.", needs_database=False),
        "web": Listed(
            "config.cli.serve:web", "Run only the web server, when scaled out.", needs_database=False
        ),
        "worker": Listed(
            "config.cli.serve:worker", "Run only a worker, when scaled out.", needs_database=False
        ),
        "beat": Listed(
            "config.cli.serve:beat", "Run only the scheduler, when scaled out.", needs_database=False
        ),
        "member": Listed(
            "core.accounts.commands:member", "Invite and deactivate members, and reset passwords."
        ),
        "token": Listed("core.repos.tokens.commands:token", "Create, list and revoke API tokens."),
        "doctor": Listed("config.cli.maintenance:doctor", "Check this installation.", needs_database=False),
        "backup": Listed("config.cli.maintenance:backup", "Save all data to one file.", needs_database=False),
        "restore": Listed("config.cli.maintenance:restore", "Load a backup.", needs_database=False),
        "redact": Listed("learnings.agents.commands:redact", "Redact stored failures by today's rules."),
        "rotate-key": Listed(
            "core.accounts.commands:rotate_key", "Encrypt stored credentials with a new key."
        ),
        "rebuild-rollups": Listed(
            "dashboard.reports.commands:rebuild_rollups", "Redo the sums behind reports."
        ),
    },
}
COMMANDS = {name: listed for section in SECTIONS.values() for name, listed in section.items()}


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
        if sys.platform == "win32" and listed.where.startswith("config.cli.serve:"):
            raise Refused(f"`{cmd_name}` does not run on Windows. Run the server in WSL or a container.")
        if listed.needs_database:
            start_django()
            address = address_for_import()
            # Whoever has signed in to a server on this machine has just the one database.
            if address and (os.environ.get("SIGNBOOK_URL") or not address.is_on_this_machine):
                from core.terminal import warn

                warn(
                    f"`{cmd_name}` uses this machine's database, not the server at {address.url}. "
                    "For the team's data, open that address or run the command on the server."
                )
        return listed.load()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, listed.summary) for name, listed in section.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="signbook")
def signbook() -> None:
    """Lessons, failures and cost of your team's coding agents."""


def main() -> None:
    # At its default threshold, garbage collection takes a tenth of the start, and a third of a big read.
    gc.set_threshold(20_000)
    show_traceback = False
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows is not UTF-8.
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
