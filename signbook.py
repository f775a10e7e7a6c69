"""Starts the `signbook` command.

Signbook's packages have common names, such as `config` and `core`, and the hook runs inside projects that
have packages of the same names. This module takes the project off Python's path before importing any.
It runs at every tool call of an agent, so it uses only modules that Python has already loaded.
"""

import os
import sys


def main() -> None:
    _ignore_pythonpath()
    # Keeps the working folder off the path of each Python that Signbook starts.
    os.environ["PYTHONSAFEPATH"] = "1"
    from config.entry import main as start

    start()


def _ignore_pythonpath() -> None:
    """For this process and those that it starts. Folders that hold Signbook or Python's libraries stay."""
    if not (pythonpath := os.environ.get("PYTHONPATH")):
        return
    folders = [os.path.abspath(folder) for folder in pythonpath.split(os.pathsep)]
    needed = [folder for folder in folders if _is_needed(folder)]
    sys.path[:] = [folder for folder in sys.path if folder in needed or folder not in folders]
    os.environ["PYTHONPATH"] = os.pathsep.join(needed)


def _is_needed(folder: str) -> bool:
    libraries = tuple(os.path.join(prefix, "lib", "python") for prefix in (sys.prefix, sys.base_prefix))
    return folder == os.path.dirname(__file__) or folder.startswith(libraries)
