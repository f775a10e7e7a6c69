"""The queue with two reviewers, fast fingers and replies that come late."""

from playwright.sync_api import expect

from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.review import adding, decisions
from tests.learnings.signs.backlogs import entry
from tests.support.browser import late_reply


def test_what_is_typed_for_a_dialog_ends_up_in_it(team_with, visit):
    team = team_with(*(entry(name) for name in "abcd"))
    page = visit("/review/")
    reason = page.get_by_label("Why?")

    with late_reply():
        page.keyboard.type("jrtoo ")
    expect(reason).to_be_focused()
    page.keyboard.type("vague")
    with late_reply():
        page.keyboard.type("\nra duplicate\n")
    expect(page.get_by_role("dialog")).to_contain_text("Title of c")
    expect(reason).to_have_value("a duplicate")

    page.keyboard.press("Escape")
    with late_reply():
        page.get_by_role("button", name="Edit").click()
        page.keyboard.type("a ")
    expect(page.get_by_role("textbox", name="Title")).to_have_value("a Title of c")
    assert team.statuses() == {"a": "pending", "b": "rejected", "c": "pending", "d": "pending"}
    assert team["b"].reason == "too vague"


def test_keys_reach_a_box_from_the_moment_it_has_the_focus(team, visit):
    page = visit("/review/")
    page.evaluate("void (window.setTimeout = () => {})")  # A busy browser runs keys before its timers.

    with late_reply():
        page.keyboard.type("eNew: ")
    expect(page.get_by_role("textbox", name="Title")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(" more")
    page.keyboard.press("Control+Enter")

    expect(page.locator(".sb-title")).to_have_text("New: Title of one more")


def test_keys_pause_when_there_is_no_dialog_to_type_in(team_with, visit):
    team = team_with(entry("one"), entry("two"), entry("three"))
    decisions.edit(team["one"], {"solution": "Ours."}, by=team.reviewer)
    team.rewrite(BACKLOG_PATH, "Solution of one.", "Theirs.")
    team.approve("two")
    page = visit("/review/")

    page.keyboard.type("rduplicate\n")

    expect(page.locator("#keys-paused")).to_contain_text("You typed: “duplicate”")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(page.locator(".sb-title")).to_have_text("Title of three")
    assert team.statuses() == {"one": "pending", "two": "approved", "three": "pending"}


def test_two_edits_of_one_sign_are_merged_field_by_field(team_with, visit):
    team = team_with(entry("one", problem="Two\nlines.\n", title="Hid\u200bden"))
    page = visit(f"{team['one'].get_absolute_url()}&edit")
    theirs = {"target": "AGENTS.md", "confidence": "high", "solution": "Their solution."}
    decisions.edit(team["one"], theirs, by=team.reviewer)

    page.get_by_label("Solution").fill("My solution.")
    page.keyboard.press("Control+Enter")

    expect(page.locator(".errors")).to_contain_text("Their solution.")
    expect(page.get_by_label("Solution")).to_have_value("My solution.")
    expect(page.get_by_label("Target")).to_have_value("AGENTS.md")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".sb-title")).to_have_text("Hidden")
    assert team["one"].values.items() >= (theirs | {"solution": "My solution."}).items()
    assert team["one"].decisions.first().note == "title, solution"


def test_an_unsaved_edit_is_discarded_only_when_confirmed(team, visit):
    team.approve("two")
    page = visit(f"{team['one'].get_absolute_url()}&edit")
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.get_by_label("Solution").fill("My solution.")

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Save").focus()
    page.keyboard.press("u")

    assert questions == ["Discard what you typed?"]
    expect(page.get_by_label("Solution")).to_have_value("My solution.")
    page.once("dialog", lambda dialog: dialog.accept())
    page.keyboard.press("Escape")
    expect(page.locator(".sb-title")).to_have_text("Title of one")
    assert team["two"].status == "approved"


def test_a_double_click_acts_once(team, visit):
    page = visit("/review/")
    page.locator("#approve button").click()
    expect(page.locator(".sb-title")).to_have_text("Title of two")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator(".htmx-request").count() == 0

    page.get_by_role("link", name="Add a sign").click()
    for label in ("Title", "Problem", "Solution"):
        page.get_by_label(label).fill("Once")
    page.get_by_role("button", name="Add as pending").dblclick(delay=30)

    expect(page.locator(".sb-title")).to_have_text("Once")
    assert team.statuses() == {"one": "approved", "two": "pending", "once": "pending"}


def test_the_second_replacement_is_refused_and_keeps_its_words(team, visit):
    team.apply("one")
    page = visit(f"{team['one'].get_absolute_url()}&edit")
    adding.replace_sign(team["one"], {"title": "First"}, by=team.reviewer)

    page.get_by_label("Solution").fill("My solution.")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_role("alert")).to_contain_text("has proposed first")
    expect(page.get_by_label("Solution")).to_have_value("My solution.")
    assert team["one"].replacements.count() == 1
