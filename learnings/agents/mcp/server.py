from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from core.errors import Refused
from learnings.agents.mcp.tools import Json, Tools

INSTRUCTIONS = (
    "Signbook holds this team's reviewed lessons (signs) and its record of failures. search_signs finds "
    "a known fix for an error. propose_sign suggests a new lesson, which a person then reviews."
)
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def build_server(tools: Tools) -> MCPServer:
    server = MCPServer(
        "signbook", instructions=INSTRUCTIONS, version=version("signbook"), log_level="WARNING"
    )
    for reader in (tools.search_signs, tools.get_patterns, tools.aggregate):
        server.add_tool(_explaining(reader), annotations=READS)
    for writer in (tools.propose_sign, tools.record_failure, tools.record_resolution, tools.classify):
        server.add_tool(_explaining(writer), annotations=ADDS)
    return server


def _explaining(tool: Callable[..., Json]) -> Callable[..., Json]:
    """The SDK hides the message of any error but its own."""

    @wraps(tool)
    def call(**arguments: Any) -> Json:
        try:
            return tool(**arguments)
        except Refused as refusal:
            raise ToolError(str(refusal)) from refusal

    return call
