"""`signbook mcp` as a process, driven by the SDK's own client."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from mcp import Client, StdioServerParameters

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.tokens.services import issue_token
from learnings.agents.client.mcp.tools import Tools, build_server
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign
from tests.learnings.agents.scripts import TOKEN
from tests.support.agents import REFUSED
from tests.support.installation import Installation

FAILURE = {"type": "test", "context": {"error": REFUSED, "story_id": "7-1", "command": f"run {TOKEN}"}}
FIX = {"title": "Start the database", "problem": "Tests need it.", "solution": "Run `just db`."}


def talk(server, conversation):
    """In a thread of its own, as the browser tests leave an event loop running in this one."""

    async def connect():
        async with Client(server) as client:
            await conversation(client)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, connect()).result()


def test_an_agent_records_searches_and_proposes_but_cannot_approve(live_server, shop, reviewer, tmp_path):
    decisions.approve(add_sign(shop, by=reviewer, source={"error": REFUSED}, **FIX), by=reviewer)
    _, token = issue_token("mcp", Role.ADMIN, by=COMMAND_LINE)
    laptop = Installation(tmp_path / "laptop")
    env = laptop.env | {"SIGNBOOK_URL": live_server.url, "SIGNBOOK_TOKEN": token, "SIGNBOOK_REPO": "shop"}
    env["CLAUDE_CODE_SESSION_ID"] = "8d1c6f0e-52b7-4c0a-9e3d-7a41b2c9f605"

    async def conversation(client):
        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {
            *("record_failure", "record_resolution", "classify", "get_patterns", "aggregate"),
            *("search_signs", "propose_sign"),
        }
        first = (await call("record_failure", failure=FAILURE))["record_id"]
        await call("record_resolution", record_id=first, resolution={"action": "walrus", "success": True})
        await call("classify", record_id=first, classification={"pattern": "No database"})
        third = [await call("record_failure", failure=FAILURE) for _ in range(3)][-1]
        assert third["cascade"]["cascade_detected"]
        assert [sign["solution"] for sign in third["signs"]] == [FIX["solution"]]
        assert "walrus" not in str(third)
        [pattern] = (await call("get_patterns"))["patterns"]
        assert (pattern["pattern"], pattern["occurrences"]) == ("No database", 4)
        assert (await call("aggregate", epic_id="7"))["resolved"] == 1

        seed = {"title": "Seed the database", "problem": "It starts empty.", "solution": "Run `just seed`."}
        proposal = await call("propose_sign", **seed, error=REFUSED, ignored_rule="Seed it first.")
        assert proposal["status"] == "pending"
        again = await call("propose_sign", **seed)
        assert (again["outcome"], again["id"], again["sessions"]) == ("joined", proposal["id"], 1)
        assert (await call("propose_sign", **FIX))["outcome"] == "decided"
        assert [sign["title"] for sign in (await call("search_signs", query="database"))["signs"]] == [
            FIX["title"]
        ]
        for record_id, cause in (("lr-1", "has no record"), (f"../signs/{proposal['id']}", "not an id")):
            refused = await client.call_tool("classify", {"record_id": record_id, "classification": {}})
            assert refused.is_error
            assert cause in refused.content[0].text

    talk(
        StdioServerParameters(command=str(laptop.command), args=["mcp"], env=env, cwd=laptop.folder),
        conversation,
    )
    sign = shop.signs.get(title="Seed the database")
    assert (sign.status, sign.origin) == ("pending", "proposed-by-agent")
    assert sign.source.keys() == {"error"}
    assert sign.proposals.get().ignored_rule == "Seed it first."
    assert TOKEN not in str(list(shop.records.values("failure")))


def test_without_a_server_each_tool_says_what_to_set(tmp_path):
    async def conversation(client):
        result = await client.call_tool("search_signs", {})
        assert result.is_error
        assert "SIGNBOOK_URL" in result.content[0].text

    talk(build_server(Tools("shop", tmp_path)), conversation)


def test_the_skill_is_installed_and_an_edited_one_is_kept(cli, tmp_path):
    for _ in range(2):
        cli("mcp", "--install-skill", tmp_path / "skills")
    file = tmp_path / "skills/propose-sign/SKILL.md"
    assert file.read_text().startswith("---\nname: propose-sign\n")
    file.write_text("Ours")
    assert "delete it first" in cli("mcp", "--install-skill", tmp_path / "skills", exits=1).refusal
    assert file.read_text() == "Ours"
