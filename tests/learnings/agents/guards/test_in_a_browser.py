from playwright.sync_api import expect

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.tokens.services import issue_token
from tests.learnings.agents.client.hook.claude import Claude
from tests.learnings.agents.scripts import Script
from tests.support.installation import Installation


def test_from_a_draft_to_a_guard_to_its_count(drafted, visit, live_server, tmp_path):
    sign = drafted(Script.mistype_option)
    page = visit("/review/")
    panel = page.locator("#guard")
    expect(panel).to_contain_text("It would have caught 3 past failures in 3 sessions")
    panel.get_by_role("button", name="Remind").click()
    expect(panel).to_contain_text("It starts when the sign is approved.")
    expect(page.get_by_text("has a guard")).to_be_visible()

    page.keyboard.press("g")
    panel.get_by_label("leading words").fill("tracker list --owner*")
    panel.get_by_label("Block.").check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="cannot hold “*”")).to_be_visible()
    page.keyboard.press("g")
    expect(panel.get_by_label("leading words")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    expect(panel).to_contain_text("block, not in force")
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()

    _, token = issue_token("hook", Role.AGENT, by=COMMAND_LINE)
    env = {"SIGNBOOK_URL": live_server.url, "SIGNBOOK_TOKEN": token, "SIGNBOOK_REPO": "shop"}
    claude = Claude(Installation(tmp_path / "laptop"), tmp_path, **env)
    claude.send("SessionStart")
    call = {"tool_name": "Bash", "tool_input": {"command": "cd app && tracker list --json --owner me"}}
    answer = claude.send("PreToolUse", tool_use_id="toolu_1", **call)
    assert sign.solution in answer["hookSpecificOutput"]["permissionDecisionReason"]
    claude.send("Stop")
    claude.wait_for_sender()

    page.reload()
    page.get_by_role("link", name="Guards").click()
    row = page.get_by_role("row").filter(has_text="blocks")
    expect(row).to_contain_text("Stopped once in 1 session.")
    row.get_by_role("link").click()
    panel.get_by_role("button", name="Remove").click()
    expect(panel).not_to_contain_text("blocks")
    expect(panel).to_contain_text("Stopped once in 1 session.")
