import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.signs.instructions.targets import (
    OWN_FOLDERS,
    Layout,
    is_instruction_file,
    resolve_links,
    resolve_target,
    target_for_copy,
)

SHOP = Layout.of(
    ["CLAUDE.md", "README.md", "api/CLAUDE.md", "api/v1/app.py", "web/claude.md", "docs/AGENTS.md",
     "jobs/.claude/CLAUDE.md", "lib/a.py", ".claude/rules/tests.md", ".github/workflows/ci.yml"],
    {"docs/CLAUDE.md": "AGENTS.md", "backend": "api", "out/CLAUDE.md": "../../CLAUDE.md", "etc": "/etc",
     "ci/CLAUDE.md": "../.github/workflows/ci.yml", "loop/CLAUDE.md": "CLAUDE.md",
     "sub/CLAUDE.md": "../vendor/kit/CLAUDE.md", "git/CLAUDE.md": "../.git/CLAUDE.md"},
    ["vendor/kit"],
)  # fmt: skip


@pytest.mark.parametrize(
    ("target", "path", "exists", "has_note"),
    [
        ("./CLAUDE.md", "CLAUDE.md", True, False),
        ("api\\CLAUDE.md", "api/CLAUDE.md", True, False),
        ("", "CLAUDE.md", True, True),
        ("api", "api/CLAUDE.md", True, True),
        ("web/CLAUDE.md", "web/claude.md", True, True),
        ("jobs/CLAUDE.md", "jobs/.claude/CLAUDE.md", True, True),
        (".claude/CLAUDE.md", "CLAUDE.md", True, True),
        ("AGENTS.md", "CLAUDE.md", True, True),
        ("docs/CLAUDE.md", "docs/AGENTS.md", True, True),
        ("backend/CLAUDE.md", "api/CLAUDE.md", True, True),
        (".claude/rules/tests.md", ".claude/rules/tests.md", True, False),
        (".claude/rules/new.md", ".claude/rules/new.md", False, True),
        ("lib/claude.md", "lib/CLAUDE.md", False, True),
    ],
)
def test_a_target_leads_to_the_file_that_agents_load(target, path, exists, has_note):
    found = resolve_target(target, SHOP)
    assert (found.path, found.exists, bool(found.note), found.proposed) == (path, exists, has_note, False)


@pytest.mark.parametrize(
    ("files", "target", "path"),
    [
        (["AGENTS.md"], "CLAUDE.md", "AGENTS.md"),
        (["agents.md", ".claude/settings.json"], ".claude/CLAUDE.md", "agents.md"),
        (["AGENTS.md", "api/a.py"], "api/CLAUDE.md", "api/AGENTS.md"),
        (["api/AGENTS.md"], "CLAUDE.md", "AGENTS.md"),
        (["AGENTS.md", "CLAUDE.md"], "CLAUDE.md", "CLAUDE.md"),
        ([], "CLAUDE.md", "CLAUDE.md"),
        (["vendor/kit/AGENTS.md", "web/node_modules/a/AGENTS.md"], "CLAUDE.md", "CLAUDE.md"),
        (["third_party/kit/AGENTS.md", "AGENTS.md"], "CLAUDE.md", "AGENTS.md"),
        (["api/AGENTS.md", "api/CLAUDE.md"], "CLAUDE.md", "CLAUDE.md"),
        (["api/AGENTS.md", "web/a.js"], "web/CLAUDE.md", "web/CLAUDE.md"),
    ],
)
def test_agents_md_is_never_switched_off(files, target, path):
    assert resolve_target(target, Layout.of(files, {}, [])).path == path


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("/home/dev/shop/api/CLAUDE.md", "api/CLAUDE.md"),
        ("home/dev/shop/api/v1/CLAUDE.md", "api/v1/CLAUDE.md"),
        ("/home/dev/shop/api/v1/gone/CLAUDE.md", "api/v1/CLAUDE.md"),
        ("/home/lib/shop/CLAUDE.md", "CLAUDE.md"),
        ("C:\\Users\\dev\\shop\\web\\CLAUDE.md", "web/claude.md"),
        ("~/shop/docs/CLAUDE.md", "docs/AGENTS.md"),
        ("~/.claude/CLAUDE.md", "CLAUDE.md"),
        ("/srv/shop/.claude/rules/tests.md", ".claude/rules/tests.md"),
        (".worktrees/fix/api/CLAUDE.md", "api/CLAUDE.md"),
        (".claude/worktrees/fix/CLAUDE.md", "CLAUDE.md"),
        ("/srv/shop/backend", "api/CLAUDE.md"),
        ("API/CLAUDE.md", "api/CLAUDE.md"),
    ],
)
def test_a_foreign_path_gets_a_proposal(target, path):
    found = resolve_target(target, SHOP)
    assert (found.path, found.proposed, path in found.note) == (path, True, True)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (".github/workflows/ci.yml", "not an instruction file"),
        ("/etc/passwd", "not an instruction file"),
        ("ci/CLAUDE.md", "not an instruction file"),
        ("git/CLAUDE.md", "not an instruction file"),
        ("../CLAUDE.md", "out of the repository"),
        ("api/../../CLAUDE.md", "out of the repository"),
        ("out/CLAUDE.md", "out of the repository"),
        ("etc/CLAUDE.md", "out of the repository"),
        ("loop/CLAUDE.md", "circle"),
        (".GIT/CLAUDE.md", "inside .git"),
        ("vendor/kit/CLAUDE.md", "submodule"),
        ("/home/dev/shop/vendor/kit/CLAUDE.md", "submodule"),
        ("sub/CLAUDE.md", "submodule"),
        ("gone/CLAUDE.md", "does not exist"),
        ("gone/.claude/rules/new.md", "The folder gone does not exist"),
        (".claude/rules/a\nb.md", "cannot be seen"),
    ],
)
def test_a_refusal_says_why(target, cause):
    found = resolve_target(target, SHOP)
    assert found.path == ""
    assert cause in found.refusal


@pytest.mark.parametrize("target", [".claude/rules/x.md", ".claude/rules/web/x.md", "api/.claude/rules/x.md"])
def test_the_first_rules_file_brings_its_folders(target):
    layout = Layout.of(["api/a.py"], {}, [])
    assert resolve_target(target, layout).path == target
    assert not resolve_target(target, layout).proposed
    assert resolve_target(f"/srv/shop/{target}", layout).path == target


def layout_of(files, links=None, **contents):
    return replace(Layout.of(files, links or {}, []), **contents)


@pytest.mark.parametrize(
    ("layout", "path", "warning"),
    [
        (layout_of(["web/claude.md"]), "web/claude.md", "Rename it to web/CLAUDE.md."),
        (layout_of(["Agents.md"]), "Agents.md", "Rename it to AGENTS.md."),
        (layout_of([]), ".claude/Rules/Go.MD", "Rename it to .claude/rules/Go.md."),
        (layout_of(["AGENTS.md", ".claude/CLAUDE.md"]), "AGENTS.md", "there is a .claude/CLAUDE.md"),
        (layout_of(["CLAUDE.md", "a/b/c.py"]), "a/b/AGENTS.md", "put signs in a/b/CLAUDE.md"),
        (layout_of(["CLAUDE.md"], generator_lines={"CLAUDE.md": 3}), "CLAUDE.md", "at line 3"),
        (
            layout_of(["CLAUDE.md", "claude.md", "AGENTS.md"], imports={"claude.md": ["AGENTS.md"]}),
            "AGENTS.md",
            "does not load",
        ),
    ],
)
def test_a_file_that_agents_may_never_read_has_a_warning(layout, path, warning):
    assert warning in layout.warning_about(path)


@pytest.mark.parametrize(
    ("layout", "path"),
    [
        (layout_of(["AGENTS.md", "api/AGENTS.md"]), "api/AGENTS.md"),
        (layout_of(["AGENTS.md", "claude.md", "api/CLAUDE.md"]), "AGENTS.md"),
        (layout_of(["AGENTS.md"], {"CLAUDE.md": "AGENTS.md"}), "AGENTS.md"),
        (layout_of(["a/claude.md"], {"CLAUDE.md": "a/claude.md"}), "a/claude.md"),
        (layout_of(["CLAUDE.md"]), ".claude/rules/AGENTS.md"),
        (
            layout_of(
                [".claude/CLAUDE.md", "AGENTS.md", "api/AGENTS.md"],
                imports={
                    ".claude/CLAUDE.md": ["../AGENTS.md"],
                    "AGENTS.md": ["./api/AGENTS.md", "AGENTS.md"],
                },
            ),
            "api/AGENTS.md",
        ),
    ],
)
def test_a_file_that_loads_by_name_link_or_import_has_no_warning(layout, path):
    assert layout.warning_about(path) == ""


@pytest.mark.parametrize(
    ("layout", "original", "path"),
    [
        (layout_of(["CLAUDE.md", "api/CLAUDE.md"]), "api/CLAUDE.md", "api/CLAUDE.md"),
        (layout_of(["CLAUDE.md", "api/a.py"]), "api/CLAUDE.md", "CLAUDE.md"),
        (layout_of(["CLAUDE.md", "AGENTS.md"]), "AGENTS.md", "CLAUDE.md"),
        (layout_of(["api/CLAUDE.md", "api/AGENTS.md"]), "api/AGENTS.md", "api/CLAUDE.md"),
        (layout_of(["CLAUDE.md", "web/claude.md"]), "web/CLAUDE.md", "CLAUDE.md"),
        (layout_of(["AGENTS.md"]), ".claude/rules/tests.md", "AGENTS.md"),
        (layout_of([]), "", "CLAUDE.md"),
        (layout_of(["CLAUDE.md"], generator_lines={"CLAUDE.md": 1}), "CLAUDE.md", ".claude/rules/signs.md"),
    ],
)
def test_a_copy_goes_to_the_closest_file_that_loads(layout, original, path):
    assert resolve_target(target_for_copy(original, layout), layout).path == path


def test_a_layout_survives_json():
    layout = replace(SHOP, imports={"CLAUDE.md": ["docs/AGENTS.md"]}, generator_lines={"api/CLAUDE.md": 1})
    assert Layout.from_json(json.loads(json.dumps(layout.to_json()))) == layout


def test_dots_are_followed_after_links():
    assert resolve_links("deep/../CLAUDE.md", {"deep": "api/v1"}) == "api/CLAUDE.md"


FOLDERS = st.lists(st.sampled_from(["api", "API", "home", ".claude", "rules", "trees"]), max_size=3)
NAMES = st.sampled_from(["CLAUDE.md", "claude.md", "AGENTS.md", "notes.md", "api"])
PATHS = st.builds(lambda folders, name: "/".join([*folders, name]), FOLDERS, NAMES)
ANYWHERE = st.builds(str.__add__, st.sampled_from(["", "", "../", "/", "~/", "home/dev/"]), PATHS)


@given(
    st.lists(PATHS, max_size=6), st.dictionaries(PATHS, ANYWHERE, max_size=2), st.lists(ANYWHERE, min_size=5)
)
def test_whatever_is_found_may_be_written_and_resolves_to_itself(paths, links, targets):
    folders = Layout.of(paths, links, []).folders
    links = {path: link for path, link in links.items() if path not in folders}
    layout = Layout.of([path for path in paths if path not in folders], links, [])
    for found in (resolve_target(target, layout) for target in targets):
        assert bool(found.path) != bool(found.refusal)
        if found.path:
            again = resolve_target(found.path, layout)
            assert (again.path, again.proposed) == (found.path, False)
            assert is_instruction_file(found.path)
            assert resolve_links(found.path, links) == found.path
            folder = found.path.rpartition("/")[0]
            assert layout.has_folder(folder) or layout.has_folder(OWN_FOLDERS.sub("", folder))
