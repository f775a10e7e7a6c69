"""Follows a session's branch by what git says. A rollout names only the branch on which it began."""

import re

from learnings.agents.protocol import NAME_CHARS
from learnings.privacy.shell import steps

SWITCHES = ("switch", "checkout")
CONFIRMATION = re.compile(
    r"^(?:(?:Switched to (?:a new |and reset )?branch|Reset branch|Already on) '(\S+)'\r?$|HEAD is now at )",
    re.M,
)
UNTOLD = re.compile(r"-|-q|--quiet|\$.*|@\{.*")
DETACHED = "HEAD"
ANY_BRANCH = "?"
"""No branch can have this name."""


def targets(command: str, root: str) -> list[str]:
    """The branches that the command may switch to in `root`. Any other folder may be another repository."""
    if "switch" not in command and "checkout" not in command:  # Nearly every command ends here, unparsed.
        return []
    if "GIT_DIR=" in command:
        return []
    switches: list[list[str]] = []
    is_in_root = True
    for step in steps(command):
        match [word.strip("'\"").rstrip("/") for word in step.call]:
            case ["cd" | "pushd" | "popd", *words]:
                is_in_root = words == [root]
            case ["git", "-C", folder, verb, *words] if folder == root and verb in SWITCHES:
                switches.append(words)
            case ["git", verb, *words] if is_in_root and verb in SWITCHES:
                switches.append(words)
    names = [word for words in switches for word in words]
    if names and sum(step.program != "cd" for step in steps(command)) == 1:
        return [ANY_BRANCH]  # All of the output is git's, so it also tells where `git switch -` went.
    if names and any(map(UNTOLD.fullmatch, switches[-1])):
        return []  # It most likely went back to where it was.
    return names + [name.partition("/")[2] for name in names]  # `--track origin/cart` makes `cart`.


def confirmed(wanted: list[str], output: str, *, has_failed: bool) -> str:
    """The last of the targets that git confirms, if any. A later step may fail, or print a file."""
    is_trusted = wanted == [ANY_BRANCH] and not has_failed
    said = [name for name in CONFIRMATION.findall(output) if is_trusted or (name and name in wanted)]
    return (said[-1][:NAME_CHARS] or DETACHED) if said else ""
