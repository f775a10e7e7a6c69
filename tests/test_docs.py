"""The manual names what exists, and leaves nothing public out."""

import re
from collections import defaultdict
from itertools import product
from pathlib import Path

import click
import pytest

from config.api import api
from config.cli.main import COMMANDS

CHECKOUT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}
CODE = re.compile(r"```.*?```|`[^`\n]*`|^    [^\n]*", re.S | re.M)
PASSED_TO_GIT = {"SIGNBOOK_GIT_TOKEN", "SIGNBOOK_GIT_USER"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def long_options(command):
    names = (name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts))
    return {name for name in names if name.startswith("--")}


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
        used = {word for word in words if word.startswith("--")}
        assert used <= long_options(command), f"signbook {name}{rest}"


def test_the_index_lists_every_page():
    index = CHECKOUT / "docs/README.md"
    pages = set(CHECKOUT.glob("docs/*.md")) - {index}
    assert [page.name for page in pages if f"]({page.name})" not in PAGES[index]] == []


def listed_under(heading):
    """The lines of the reference's plain code blocks in one section, with continued lines joined."""
    section = PAGES[CHECKOUT / "docs/interface.md"].split(f"\n## {heading}\n")[1].split("\n## ")[0]
    blocks = "".join(re.findall(r"^```\n(.*?)^```", section, re.S | re.M))
    return re.sub(r"\n +", " ", blocks).splitlines()


def alternatives(words):
    """`["repo", "add|set"]` stands for `repo add` and `repo set`."""
    return product(*(word.split("|") for word in words))


def test_the_reference_lists_exactly_the_commands_and_their_options():
    offered = {}
    for name, listed in COMMANDS.items():
        command = listed.load()
        if not isinstance(command, click.Group):
            offered[name,] = long_options(command)
        offered |= {(name, sub): long_options(one) for sub, one in getattr(command, "commands", {}).items()}

    documented = defaultdict(set)
    for line in listed_under("Commands"):
        for words in alternatives(word for word in line.split() if word[0].islower()):
            documented[words] |= set(re.findall(r"--[\w-]+", line))

    assert documented == offered


def test_the_reference_lists_exactly_the_routes():
    offered = {
        (method.upper(), re.sub(r"{\w+}", "{}", path.removeprefix("/api/v1")))
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }

    documented = set()
    for line in listed_under("Routes"):
        methods, path = re.match(r"([A-Z ]+)(\S+)", re.sub(r"{\w+}", "{}", line)).groups()
        documented |= set(product(methods.split(), map("/".join, alternatives(path.split("/")))))

    assert documented == offered


def test_every_setting_is_documented():
    packages = ("config", "core", "claudestep", "dashboard", "learnings")
    source = "".join(file.read_text() for package in packages for file in (CHECKOUT / package).rglob("*.py"))
    reference = PAGES[CHECKOUT / "docs/settings.md"]
    names = set(re.findall(r'"(SIGNBOOK_\w+)"', source))
    assert {name for name in names if name not in reference} == PASSED_TO_GIT
