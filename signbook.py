"""Starts the `signbook` command, or the hook, which must not wait for the command's imports.

Signbook's packages have common names, such as `config` and `core`, and the hook runs inside projects that
have packages of the same names. This module takes the project off Python's path before importing any.
It runs at every tool call of an agent, so it uses only modules that Python has built in or loaded.
"""

import gc
import os
import sys

SETUP_WORDS = frozenset({"install", "uninstall", "doctor", "lift", "-h", "--help"})


def main() -> None:
    environment = dict(os.environ)
    _ignore_pythonpath()
    # Keeps the working folder off the path of each Python that Signbook starts.
    os.environ["PYTHONSAFEPATH"] = "1"
    # Windows would look for git in the working folder first, and so run a project's own git.exe.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    if _runs_as_hook(sys.argv[1:]):
        gc.disable()  # The hook exits within a tenth of a second, so collecting would only slow it.
        from learnings.agents.client.hook.main import run_hook

        run_hook(sys.argv[2:])
    else:
        from config.cli.main import main as run_command
        from core.environment import AS_STARTED

        AS_STARTED.update(environment)
        run_command()


def _runs_as_hook(arguments: list[str]) -> bool:
    """A hook's arguments never reach click, whose exit code 2 would block the agent's action."""
    if arguments[:1] != ["hook"] or SETUP_WORDS.intersection(arguments[1:2]):
        return False
    return sys.stdin is None or not sys.stdin.isatty()


def _ignore_pythonpath() -> None:
    """For this process and those that it starts. Folders that hold Signbook or Python's libraries stay."""
    if not (pythonpath := os.environ.get("PYTHONPATH")):
        return
    folders = [os.path.abspath(folder) for folder in pythonpath.split(os.pathsep)]
    needed = [folder for folder in folders if _is_needed(folder)]
    sys.path[:] = [folder for folder in sys.path if folder in needed or folder not in folders]
    os.environ["PYTHONPATH"] = os.pathsep.join(needed)


def _is_needed(folder: str) -> bool:
    below = "Lib" if os.name == "nt" else "lib/python"
    libraries = tuple(os.path.join(prefix, below) for prefix in (sys.prefix, sys.base_prefix))
    return folder == os.path.dirname(__file__) or folder.startswith(libraries)
