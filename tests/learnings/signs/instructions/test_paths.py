import pytest

from learnings.signs.instructions.paths import TreePaths, respelled
from learnings.signs.instructions.read import read_instructions
from learnings.signs.instructions.targets import Layout

FILES = [".lint.yaml", "tools/app/cli/main.go", "src/lib/db.ts", "src/api/cart.py", "docs/guide.md"]
TREE = TreePaths(FILES, Layout.of(FILES, {}, ()))


def dead(text, file="CLAUDE.md"):
    return [path for path, _ in TREE.dead(read_instructions(text.encode()).mentioned_paths, file)]


@pytest.mark.parametrize(
    ("text", "path", "meant"),
    [
        ("Read `.lint.yml` first.", ".lint.yml", ".lint.yaml"),
        ("- `app/cli/verbs`: the commands", "app/cli/verbs", ""),
        ("Carts are in src/cart.py.", "src/cart.py", "src/api/cart.py"),
        ("Use `src/lib/db.js`.", "src/lib/db.js", "src/lib/db.ts"),
        ("Output is JSON, for example. See [this](docs/old.md).", "docs/old.md", ""),
        ("Write tests in `src/tests/`.", "src/tests", ""),
    ],
)
def test_a_dead_path_is_found_with_what_it_may_have_become(text, path, meant):
    assert dead(text) == [path]
    assert TREE.likely_meant(path, "CLAUDE.md") == meant


@pytest.mark.parametrize(
    "text",
    [
        "`cli/main.go` and `src/lib/db`",
        "`origin/main`, `owner/repo` and `ab/cdef/`",
        "Each run leaves a `report.json`.",
        "Name the branch `docs/typo`.",
        "Add a module, e.g. `src/api/user.py`.",
        "Example: `src/api/user.py`",
        "Put it in `src/module-name/main.py`.",
        "The build writes the client to `src/api/client.py`.\n\nNever edit `src/api/client.py`.",
        "`src/api/old.py` was removed.",
        "`src/api/local.py` is gitignored.",
    ],
)
def test_what_need_not_be_in_the_repository_is_not_dead(text):
    assert dead(text) == []


def test_an_examples_own_file_describes_another_project():
    assert dead("See `lib/a.py`.", "examples/shop/AGENTS.md") == []


def test_only_the_whole_name_is_respelled():
    text = "`a.yml`, ./a.yml, web/a.yml, a.yml.bak and data.yml."
    assert respelled(text, "a.yml", "b.yaml") == "`b.yaml`, ./b.yaml, web/a.yml, a.yml.bak and data.yml."
