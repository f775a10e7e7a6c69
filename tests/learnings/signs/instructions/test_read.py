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
    ["and/or CI/CD", "Node.js/Next.js", "`src/**/*.ts`", "`src/<name>/a.py`",
     "`/etc/app.conf`", "`~/.config/a.toml`", "https://example.com/a/b.md", "`example.com/a/b.md`",
     "`dist/index.js`",
     "`path/to/file.py`", "`@scope/name/index.js`", "`../other/a.md`", "```\nsrc/app.py\n```"],
)  # fmt: skip
def test_what_may_not_be_a_repository_path_is_left_out(text):
    assert read_instructions(text.encode()).mentioned_paths == []


def test_a_binary_file_is_reported():
    read = read_instructions(b"\x89PNG\0\0\0\0\0")
    assert (read.readable, read.problems[0].unread) == (False, True)


def test_markers_cost_no_tokens():
    assert estimate_tokens("<!-- marker -->\n" + "word" * 10) == estimate_tokens("word" * 10) == 10


@pytest.mark.parametrize(
    ("bullet", "title", "solution"),
    [
        ("- **Seed first**: Run it.", "Seed first", "Run it."),
        ("* **Seed first:** Run it.", "Seed first", "Run it."),
        ("+ __Seed first__ — Run it.", "Seed first", "Run it."),
        ("1. **Seed first.** Run it.", "Seed first.", "Run it."),
        ("- **Skip `**/dist`: always**", "Skip `**/dist`: always", ""),
        (
            "- **Seed\n  first**: Run:\n\n  ```\n  - **a**: b\n  ```",
            "Seed first",
            "Run:\n\n```\n- **a**: b\n```",
        ),
    ],
)
def test_a_bullet_under_learnings_is_a_sign(bullet, title, solution):
    read = read_instructions(f"## Learnings\n\n{bullet}\n\n- **Never** push to **main**: ask.\n".encode())
    (block,) = read.blocks
    assert block.title == title
    assert block.solution == solution
    assert block.rows == range(2, 3 + bullet.count("\n"))


@pytest.mark.parametrize(
    ("text", "lookalikes"),
    [
        ("## Commands\n- **Build**: make\n", ["Build"]),
        ("## Help\n### Why clean\n**Problem**: Stale.\n**Solution**: Clean.\n", ["Why clean"]),
        ("## Help\n### Common Issues\n" + "**Problem:** A\n\n**Solution:** B\n\n" * 2, []),
        ("## Signs\n### Common Issues\n" + "**Problem:** A\n\n**Solution:** B\n\n" * 2, []),
        ("## Signs\n### Testing\n- **Seed**: first\n- **Wait**: then\n", ["Seed", "Wait"]),
        ("## Learnings\n- **Problem**: A\n- **Solution**: B\n", []),
    ],
)
def test_an_ordinary_section_is_no_sign(text, lookalikes):
    read = read_instructions(text.encode())
    assert read.blocks == []
    assert [block.title for block in read.lookalikes] == lookalikes
    assert read.rules


def test_a_no_break_space_after_the_mark_hides_no_sign():
    read = read_instructions("##\xa0Signs\n-\xa0**Wait**: A\n###\xa0Seed\n**Problem**: B\n".encode())
    assert [block.title for block in read.blocks] == ["Wait", "Seed"]


def test_a_section_with_all_three_fields_is_a_sign_under_any_heading():
    text = "## Notes\n### Seed\n**Problem**: A\n**Solution**:\n- **First**: B\n\n**Origin**: manual\n"
    read = read_instructions(text.encode())
    assert [block.title for block in read.blocks] == ["Seed"]
    assert read.lookalikes == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("<!-- Generated by Ruler -->\n# Rules\n", 1),
        ("\n\n<!-- Source: .ruler/AGENTS.md -->\n", 3),
        ("---\npaths: x\n---\n<!--\nDO NOT EDIT\n-->\n", 4),
        ("# Rules\n\n> This file is auto-generated from `ai/`.\n", 3),
        ("# Rules\n\n**AUTO-GENERATED** - run `make rules`\n", 3),
        ("# Rules\n\nDo not edit the client: it is generated by `make api`.\n", None),
        ("# Rules\n\n## Generated files\n\nAuto-generated code is in `gen/`.\n", None),
        ("<!-- BEGIN: generated by nx -->\nText\n<!-- END -->\n", None),
        ("## Signs\n\n### Skip it\n**Problem**: This file is generated.\n", None),
        ("A\n\n" * 4 + "<!-- Generated by doctoc -->\n", None),
    ],
)
def test_a_generators_notice_counts_only_at_the_top_and_for_the_whole_file(text, line):
    assert read_instructions(text.encode()).generator_line == line
