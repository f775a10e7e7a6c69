from importlib.util import find_spec
from pathlib import Path

import click

from core.errors import Refused
from core.terminal import GivenPath, say

SKILL = Path(__file__).parents[1] / "plugin/skills/propose-sign/SKILL.md"


@click.command("mcp")
@click.option("--repo", metavar="NAME", default="", help="By default SIGNBOOK_REPO, or this folder's remote.")
@click.option(
    "--install-skill",
    "skills",
    type=GivenPath(file_okay=False),
    metavar="FOLDER",
    help="Only add the skill that says when to propose a sign to this folder, such as .claude/skills.",
)
def serve_mcp(repo: str, skills: Path | None) -> None:
    """Serve the recorder and reviewed signs to an agent, over standard input and output."""
    if skills:
        _install_skill(skills / "propose-sign" / SKILL.name)
        return
    if find_spec("mcp") is None:
        raise Refused("This needs the mcp extra: pip install 'signbook[mcp]'")
    from learnings.agents.client.mcp.tools import Tools, build_server

    build_server(Tools(repo, Path.cwd())).run("stdio")


def _install_skill(file: Path) -> None:
    if file.exists() and file.read_bytes() != SKILL.read_bytes():
        raise Refused(f"{file} differs from this version's skill. To replace it, delete it first.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(SKILL.read_bytes())
    say(f"The skill is in {file}. It starts with the next session.")
