"""Asks a model: the person's own `claude` or `codex`, or any command."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from core.errors import Refused
from learnings.agents.client.reflect.programs import Program
from learnings.agents.client.reflect.replies import SCHEMA, excerpt

NO_MODEL = "none"
SIGNED_OUT = re.compile(
    r"\b401\b|/login|logged in|authenticat|unauthorized|api key|token.{0,30}expired", re.I
)


@dataclass
class Model:
    """A command that takes the prompt on standard input, and prints the reply."""

    program: Program
    cost: Decimal | None = None
    """Of all calls so far. None if the program does not say."""
    tokens: int = 0

    def ask(self, prompt: str, most_dollars: Decimal) -> str:
        done = self.program.run(stdin=prompt)
        if done.returncode:
            raise self._failure(f"exit code {done.returncode}. {(done.stderr or done.stdout)[-250:]}")
        return done.stdout

    def _failure(self, said: str, sign_in: str = "") -> Refused:
        name = self.program.name
        if sign_in and SIGNED_OUT.search(said):
            return Refused(f"{name} is not signed in, or its sign-in has lapsed. Run `{sign_in}`.")
        return Refused(f"{name} failed: “{excerpt(said)}”. Check that it works by itself.")


class ClaudeResult(msgspec.Struct):
    subtype: str = ""
    is_error: bool = False
    stop_reason: str | None = None
    result: str = ""
    errors: list[str] = []
    structured_output: Any = None
    total_cost_usd: Decimal | None = None


class Claude(Model):
    OPTIONS = (
        *("--print", "--output-format", "json", "--json-schema", SCHEMA, "--no-session-persistence"),
        *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
        *("--settings", '{"disableAllHooks": true}'),
        *("--system-prompt", "You find lasting lessons in what people told their coding agents."),
    )

    def ask(self, prompt: str, most_dollars: Decimal) -> str:
        with TemporaryDirectory() as empty:  # No project's settings or instructions load there.
            cap = "--max-budget-usd", f"{most_dollars:f}"
            done = self.program.run(*self.OPTIONS, *cap, stdin=prompt, folder=empty)
        try:
            printed = msgspec.json.decode(done.stdout, type=ClaudeResult | list[dict[str, Any]])
            # With its `verbose` setting, it prints every message, and the result last.
            result = msgspec.convert(printed[-1], ClaudeResult) if isinstance(printed, list) else printed
        except (msgspec.DecodeError, IndexError) as error:
            raise self._failure(done.stderr or done.stdout, "claude auth login") from error
        if result.total_cost_usd is not None:
            self.cost = (self.cost or 0) + result.total_cost_usd
        if result.structured_output is not None:
            return json.dumps(result.structured_output)
        if result.subtype == "error_max_budget_usd":
            raise Refused("claude reached the spending cap before it answered. Raise --max-cost.")
        if result.stop_reason == "refusal":
            raise Refused(
                "claude refused to answer. --dry-run shows what it read; --with names another model."
            )
        if result.is_error:
            raise self._failure(
                result.result or " ".join(result.errors) or result.subtype, "claude auth login"
            )
        return result.result


class Codex(Model):
    FEATURES = (
        *("hooks", "shell_tool", "unified_exec", "view_image", "multi_agent", "apps", "plugins", "goals"),
        *("image_generation", "sleep_tool", "tool_suggest", "memories", "browser_use", "computer_use"),
    )
    OPTIONS = (
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *("--config=web_search='disabled'", "--config=notify=[]"),
        *(f"--config=features.{feature}=false" for feature in FEATURES),
    )

    def ask(self, prompt: str, most_dollars: Decimal) -> str:
        with TemporaryDirectory() as empty:
            schema = Path(empty, "schema.json")
            schema.write_text(SCHEMA)
            options = *self.OPTIONS, *self._without_mcp_servers(empty), "--output-schema", str(schema)
            done = self.program.run(*options, "-", stdin=prompt, folder=empty)
        answer, problem = "", done.stderr[-250:]
        for line in done.stdout.split("\n"):
            with suppress(ValueError):
                match json.loads(line):
                    case {"item": {"type": "agent_message", "text": str(text)}}:
                        answer = text
                    case {"usage": {"input_tokens": int(read), "output_tokens": int(written)}}:
                        self.tokens += read + written
                    case {"error": {"message": str(message)}}:
                        problem = message
        if done.returncode:
            raise self._failure(problem, "codex login")
        return answer

    def _without_mcp_servers(self, folder: str) -> list[str]:
        """Codex has no one switch for them."""
        done = self.program.run("mcp", "list", "--json", "--config=features.plugins=false", folder=folder)
        try:
            return [f"--config=mcp_servers.{one['name']}.enabled=false" for one in json.loads(done.stdout)]
        except (ValueError, LookupError, TypeError) as error:
            raise self._failure(done.stderr[-250:] or done.stdout) from error


AGENTS: dict[str, type[Model]] = {"claude": Claude, "codex": Codex}


def choose_model(named: str | None, environment: Mapping[str, str], seconds: int) -> Model | None:
    """The one that `--with` names, or else the first agent that is installed."""
    path = environment.get("PATH")
    if named is None:
        named = next((agent for agent in AGENTS if shutil.which(agent, path=path)), NO_MODEL)
    if named == NO_MODEL:
        return None
    typed = named.replace("\\", "\\\\") if os.name == "nt" else named  # There a backslash escapes nothing.
    try:
        name, *arguments = [named] if shutil.which(named, path=path) else shlex.split(typed)
    except ValueError as error:
        raise Refused(
            "--with is empty or has an open quote. Give claude, codex, none or a command."
        ) from error
    found = shutil.which(os.path.expanduser(name), path=path)  # noqa: PTH111 (Path would drop a leading `./`)
    if found is None:
        raise Refused(
            f"The program {name} was not found, or cannot be run. Install it, name another with --with, "
            f"or go without a model: --with {NO_MODEL}"
        )
    program = Program(Path(name).name, [str(Path(found).absolute()), *arguments], environment, seconds)
    return AGENTS.get(re.sub(r"(?i)\.(exe|cmd)$", "", program.name), Model)(program)
