"""The manual names what exists, and leaves nothing public out."""

import re
from pathlib import Path

import click
import pytest

from config.main import COMMANDS

CHECKOUT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}
CODE = re.compile(r"```.*?```|`[^`\n]*`|^    [^\n]*", re.S | re.M)
PASSED_TO_GIT = {"SIGNBOOK_GIT_TOKEN", "SIGNBOOK_GIT_USER"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", CODE.sub("", PAGES[page])):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_options_exist(page):
    code = "\n".join(CODE.findall(PAGES[page]))
    for name, rest in re.findall(r"(?:^|[`(;|:]|run:) *signbook ([a-z-]+)([^`\n|#)<]*)", code, re.M):
        command, words = COMMANDS[name].load(), rest.split()
        if isinstance(command, click.Group) and words and words[0].isalpha():
            command = command.commands[words[0]]
        options = {
            option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= options, f"signbook {name}{rest}"


def test_the_readme_lists_every_page():
    assert [
        page.name for page in CHECKOUT.glob("docs/*.md") if page.name not in PAGES[CHECKOUT / "README.md"]
    ] == []


def test_every_command_is_in_the_reference():
    assert [name for name in COMMANDS if f"`{name}`" not in PAGES[CHECKOUT / "docs/interface.md"]] == []


def test_every_setting_is_documented():
    packages = ("config", "core", "claudestep", "dashboard", "learnings")
    source = "".join(file.read_text() for package in packages for file in (CHECKOUT / package).rglob("*.py"))
    manual = "".join(PAGES.values())
    assert {name for name in re.findall(r'"(SIGNBOOK_\w+)"', source) if name not in manual} == PASSED_TO_GIT
