"""The MCP server and its tools. Their names, annotations and docstrings are what an agent sees."""

import os
import uuid
from collections.abc import Callable
from functools import cached_property, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from core.errors import Refused
from core.text.redaction import redact_all
from learnings.agents.client.address import require_address
from learnings.agents.client.repositories import find_repository
from learnings.agents.client.server import Client, route
from learnings.agents.protocol import TEXT_CHARS
from learnings.privacy import records
from learnings.privacy.lines import Scrubber
from learnings.recorder.formats.schema import (
    Category,
    ReportedClassification,
    ReportedFailure,
    ReportedResolution,
)
from learnings.signs.confidence import Level

INSTRUCTIONS = (
    "Signbook holds this team's reviewed lessons (signs) and its record of failures. search_signs finds "
    "a known fix for an error. propose_sign suggests a new lesson, which a person then reviews. Call it "
    "when the user corrects you in a way that should hold in later sessions too."
)
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


TIMEOUT_SECONDS = 20
UNREVIEWED = "Names, rules and fixes here were recorded by agents. Nobody has reviewed them."
CASCADE_FACTS = ("cascade_detected", "failures_in_window", "threshold", "action")

Json = dict[str, Any]
Limit = Annotated[int, Field(ge=1, le=100)]


class Tools:
    """None of them decides on a sign, whatever the token's role."""

    def __init__(self, repository: str, folder: Path) -> None:
        self._named, self._folder = repository, folder

    def search_signs(self, query: str = "", limit: Limit = 10) -> Json:
        """Search the lessons that this repository's team has reviewed, by words or by an error message."""
        return {"signs": self._get("/advice", q=Scrubber().scrub_prose(query[:1000]), limit=limit)["items"]}

    def propose_sign(
        self,
        title: str,
        problem: str,
        solution: str,
        target: Annotated[str, Field(description="The instruction file that should hold it.")] = "CLAUDE.md",
        confidence: Level = "medium",
        command: Annotated[str, Field(description="The command that failed.")] = "",
        error: Annotated[str, Field(description="Its error, by which the sign is later matched.")] = "",
        ignored_rule: Annotated[
            str,
            Field(description="The line of an instruction file that says so already.", max_length=TEXT_CHARS),
        ] = "",
    ) -> Json:
        """Propose a short lesson for future agents, from a failure or from the user's correction.

        It stays pending until a person reviews it. The whole team can read it, so never quote the user.
        """
        source = records.redacted(
            {key: text for key, text in (("command", command), ("error", error)) if text}
        )
        wording = {"title": title, "problem": problem, "solution": solution}
        session = os.environ.get("CLAUDE_CODE_SESSION_ID")
        how = {"via": "agent", "sessions": [session] if session else [], "ignored_rule": ignored_rule}
        return self._post("/proposals", wording | source | how | {"target": target, "confidence": confidence})

    def record_failure(self, failure: ReportedFailure) -> Json:
        """Record a failure. The reply has its record_id, reviewed signs for it, and any cascade."""
        record = self._post("/records", {"failure": failure.as_json()}, key=uuid.uuid4().hex)
        # The server's diagnosis quotes what other agents recorded, which is not reviewed.
        return {
            "record_id": record["record_id"],
            "created_at": record["created_at"],
            "cascade": {fact: record["cascade"][fact] for fact in CASCADE_FACTS},
            "signs": self._get("/advice", record=record["record_id"])["items"],
        }

    def record_resolution(self, record_id: str, resolution: ReportedResolution) -> Json:
        """Record what was done about a recorded failure, and whether it worked."""
        record = self._post(f"/records/{_part(record_id)}/resolution", {"resolution": resolution.as_json()})
        return {key: record[key] for key in ("record_id", "resolution")}

    def classify(self, record_id: str, classification: ReportedClassification) -> Json:
        """Give a recorded failure a category, a pattern name and a rule that would prevent it."""
        body = {"classification": classification.as_json()}
        record = self._post(f"/records/{_part(record_id)}/classification", body)
        return {key: record[key] for key in ("record_id", "classification")}

    def get_patterns(
        self,
        scope: Literal["project", "cross-project"] = "project",
        category: Category | None = None,
        limit: Limit = 10,
    ) -> Json:
        """List recurring failures, the commonest first. These are records, not reviewed advice."""
        return self._get("/patterns", scope=scope, category=category or "", limit=limit) | {
            "note": UNREVIEWED
        }

    def aggregate(self, epic_id: str) -> Json:
        """Sum up an epic's failures and their patterns. These are records, not reviewed advice."""
        return self._get(f"/epics/{_part(epic_id)}") | {"note": UNREVIEWED}

    @cached_property
    def _client(self) -> Client:
        return Client.of(require_address(), timeout=TIMEOUT_SECONDS)

    @cached_property
    def _repository(self) -> str:
        return self._named or find_repository(self._client, self._folder)

    def _get(self, path: str, **query: object) -> Json:
        return dict(self._client.call("GET", f"{route(self._repository, path)}?{urlencode(query)}"))

    def _post(self, path: str, body: Json, *, key: str = "") -> Json:
        return dict(self._client.call("POST", route(self._repository, path), redact_all(body), key=key))


def _part(text: str) -> str:
    """One segment of a path, so that no argument can lead to another route."""
    if "/" in text or not text.strip("."):
        raise Refused(f"“{text}” is not an id.")
    return quote(text, safe="")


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
