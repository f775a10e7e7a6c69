"""Chooses between the hook and a command. An agent runs the hook at every tool call, so it goes first."""

import gc
import sys

SETUP_WORDS = frozenset({"install", "uninstall", "doctor", "-h", "--help"})


def main() -> None:
    if _runs_as_hook(sys.argv[1:]):
        gc.disable()  # It is over in a tenth of a second, and importing would set off many collections.
        from learnings.agents.client.hook.main import run_hook

        run_hook(sys.argv[2:])
    else:
        from config.main import main as run_command

        run_command()


def _runs_as_hook(arguments: list[str]) -> bool:
    """A hook's arguments never reach click, whose exit code 2 would block the agent's action."""
    if arguments[:1] != ["hook"] or SETUP_WORDS.intersection(arguments[1:2]):
        return False
    return sys.stdin is None or not sys.stdin.isatty()
