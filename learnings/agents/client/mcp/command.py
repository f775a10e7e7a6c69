from importlib.util import find_spec
from pathlib import Path

import click

from core.errors import Refused


@click.command("mcp")
@click.option("--repo", metavar="NAME", default="", help="By default SIGNBOOK_REPO, or this folder's remote.")
def serve_mcp(repo: str) -> None:
    """Serve the recorder and reviewed signs to an agent, over standard input and output."""
    if find_spec("mcp") is None:
        raise Refused("This needs the mcp extra: pip install 'signbook[mcp]'")
    from learnings.agents.client.mcp.tools import Tools, build_server

    build_server(Tools(repo, Path.cwd())).run("stdio")
