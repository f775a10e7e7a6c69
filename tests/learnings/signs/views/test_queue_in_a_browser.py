from playwright.sync_api import expect

from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.review import decisions
from tests.learnings.signs.backlogs import entry
from tests.support.jobs import run_jobs


def test_a_queue_is_cleared_by_keyboard_alone(team_with, visit):
    team = team_with(
        entry("a", title="Keep"),
        entry("b", title="Drop"),
        entry("c", title="Later", target="/home/dev/app/CLAUDE.md"),
        entry("d", title="Reword"),
        entry("e", title="Keep again", problem="Problem of a.", solution="Solution of a."),
    )
    page = visit("/review/")

    def press(key, then_showing):
        page.keyboard.press(key)
        expect(page.locator(".sq-sign .sb-title")).to_have_text(then_showing)

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    page.keyboard.press("Escape")
    press("j", "Drop")
    press("k", "Keep")
    press("a", "Drop")
    press("u", "Keep")
    press("a", "Drop")
    page.keyboard.press("r")
    page.keyboard.type("a rare case")
    press("Enter", "Later")
    press("s", "Reword")
    page.keyboard.press("e")
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("Reworded")
    press("Control+Enter", "Reworded")
    press("a", "Keep again")
    press("1", "Later")
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()

    run_jobs()
    assert team.statuses() == {
        "a": "applied",
        "b": "rejected",
        "c": "applied",
        "d": "applied",
        "e": "rejected",
    }
    assert (team["b"].reason, team["e"].reason) == ("a rare case", "Merged into a")
    assert "### Reworded" in team.remote.read("CLAUDE.md")


def test_a_conflict_is_settled_side_by_side_on_a_dark_phone(team, visit):
    decisions.edit(team["one"], {"solution": "Ours."}, by=team.reviewer)
    team.rewrite(BACKLOG_PATH, "Solution of one.", "Theirs.")
    page = visit("/review/")
    page.set_viewport_size({"width": 375, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.reload()
    expect(page.locator("html.dark .sq-sides")).to_contain_text("Ours.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_label("Take the repository's").check()
    page.get_by_role("button", name="Settle").click()
    expect(page.get_by_role("button", name="Approve").first).to_be_visible()
    assert (team["one"].solution, team["one"].conflicts) == ("Theirs.", {})


def test_only_the_button_that_a_key_presses_shows_that_key(team_with, visit):
    for name in ("api", "web"):
        team_with(entry("one"), name=name).approve("one")
    buttons = visit("/review/").get_by_role("button", name="Apply now")
    expect(buttons.first.locator("kbd")).to_be_visible()
    expect(buttons.nth(1)).to_have_text("Apply now", use_inner_text=True)
