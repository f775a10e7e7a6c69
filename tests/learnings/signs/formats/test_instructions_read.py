import pytest

from learnings.signs.instructions.read import estimate_tokens, read_instructions

FILE = """\
---
paths: ["src/**"]
---
# Shop

@docs/style.md

- Run `scripts/check.sh` before
  each commit.
- Mail ops@example.com, and never `@quote` this.

```
## Signs
### Fenced
@not/imported.md
```

## Signs

### Seed first
**Problem**: Tests time out.

**Solution**: Run:

```sh
# seed
**Origin**: fenced
```

# Then wait

**Origin**: manual

Ask before you add more.

### No origin
**Problem:** Slow.
**Solution:** Either:

- cache
- wait

A person's note.

## Commands

### Not a sign
"""


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")])
def test_signs_written_before_signbook_are_found(newline, encoding):
    read = read_instructions(FILE.replace("\n", newline).encode(encoding))
    assert (read.text, read.line_count) == (FILE, 47)
    assert [(one.ref, one.title, one.problem, one.origin, one.line, one.end_line) for one in read.blocks] == [
        (None, "Seed first", "Tests time out.", "manual", 20, 32),
        (None, "No origin", "Slow.", "", 36, 41),
    ]
    assert [one.solution for one in read.blocks] == [
        "Run:\n\n```sh\n# seed\n**Origin**: fenced\n```\n\n# Then wait",
        "Either:\n\n- cache\n- wait",
    ]


def test_rules_are_the_text_outside_signs():
    read = read_instructions(FILE.encode())
    assert [rule.line for rule in read.rules] == [8, 10, 34, 43]
    assert read.rules[0].text == "Run `scripts/check.sh` before each commit."
    assert read.imports == ["docs/style.md"]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("See `./src/app.py:12`.", "src/app.py"),
        ("Edit .github/workflows/ci.yml, then push.", ".github/workflows/ci.yml"),
        ("Views are in `app/views/`.", "app/views"),
        ("Read [this](CONTRIBUTING.md#tests).", "CONTRIBUTING.md"),
    ],
)
def test_a_repository_path_is_found_with_its_line(text, path):
    assert read_instructions(f"# Notes\n\nFirst line\n{text}\n".encode()).mentioned_paths == [(path, 4)]


@pytest.mark.parametrize(
    "text",
    ["and/or CI/CD", "Node.js/Next.js", "`origin/main`", "`src/**/*.ts`", "`src/<name>/a.py`",
     "`/etc/app.conf`", "`~/.config/a.toml`", "https://example.com/a/b.md", "`example.com/a/b.md`",
     "`dist/index.js`", "`a.py`",
     "`path/to/file.py`", "`@scope/name/index.js`", "`../other/a.md`", "```\nsrc/app.py\n```"],
)  # fmt: skip
def test_what_may_not_be_a_repository_path_is_left_out(text):
    assert read_instructions(text.encode()).mentioned_paths == []


def test_a_binary_file_is_reported():
    read = read_instructions(b"\x89PNG\0\0\0\0\0")
    assert (read.readable, read.problems[0].unread) == (False, True)


def test_markers_cost_no_tokens():
    assert estimate_tokens("<!-- marker -->\n" + "word" * 10) == estimate_tokens("word" * 10) == 10
