"""The manual names what exists, and leaves nothing public out."""

import re
from pathlib import Path

import click
import pytest

from config.cli.main import COMMANDS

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


@pytest.mark.parametrize("index", [CHECKOUT / "README.md", CHECKOUT / "docs/README.md"], ids=["top", "docs"])
def test_both_indexes_list_every_page(index):
    pages = set(CHECKOUT.glob("docs/*.md")) - {index}
    assert [page.name for page in pages if page.name not in PAGES[index]] == []


def test_every_command_is_in_the_reference():
    rows = PAGES[CHECKOUT / "docs/interface.md"].splitlines()
    for name, listed in COMMANDS.items():
        [row] = [row for row in rows if row.startswith("| `") and f"`{name}`" in row.split("|")[1]]
        assert [one for one in getattr(listed.load(), "commands", []) if f"`{one}`" not in row] == [], name


def test_every_setting_is_documented():
    packages = ("config", "core", "claudestep", "dashboard", "learnings")
    source = "".join(file.read_text() for package in packages for file in (CHECKOUT / package).rglob("*.py"))
    manual = "".join(PAGES.values())
    assert {name for name in re.findall(r'"(SIGNBOOK_\w+)"', source) if name not in manual} == PASSED_TO_GIT
