from playwright.sync_api import expect

from tests.support.jobs import run_jobs

NOTES = "## Web\n- Read `.lint.yml`.\n\n## API\n- Read `.lint.yml`.\n- Use tabs.\n"


def test_a_dead_path_is_corrected_from_its_files_page_and_put_back(team_with, visit):
    team = team_with(files={"CLAUDE.md": NOTES, ".lint.yaml": ""})
    page = visit(team.repository.instruction_files.get().get_absolute_url())
    files_page = page.url
    page.get_by_role("link", name="Correct…").nth(1).click()
    expect(page.get_by_label("New text")).to_have_value("## API\n- Read `.lint.yaml`.")

    expect(page.get_by_label("New text")).to_have_attribute("autofocus", "")
    page.get_by_label("Old text").fill("- Read `.lint.yml`.")
    page.get_by_role("button", name="Add as pending").click()
    expect(page.get_by_role("alert")).to_contain_text("at line 2 and at line 5")
    page.get_by_label("Old text").fill("## API\n- Read `.lint.yml`.")
    page.get_by_role("button", name="Add as pending").click()
    page.goto(files_page)
    page.get_by_role("link", name="Open its correction").first.click()
    expect(page.get_by_text("corrects a rule")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
    run_jobs()
    assert team.remote.read("CLAUDE.md") == NOTES.replace("yml`.\n-", "yaml`.\n-")

    page.goto(page.url.partition("/review/")[0] + team.repository.signs.get().get_absolute_url())
    page.get_by_role("button", name="Put the old text back").click()
    expect(page.locator(".sq-sign .sb-title")).to_contain_text("Revert:")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
    run_jobs()
    assert team.remote.read("CLAUDE.md") == NOTES
