from dataclasses import replace
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from learnings.signs.instructions.read import read_instructions
from learnings.signs.instructions.write import (
    InstructionsError,
    SignText,
    add_block,
    add_new_blocks,
    find_block,
    remove_block,
    render_block,
)

SIGN = SignText("seed", "Seed first", "Tests time out.", "Run the seed script.", "manual")
OTHER = SignText("other", "Another", "Bad.", "Good.", "manual")
LEGACY = (
    "### Seed first\n**Problem**: Tests time out.\n**Solution**: Run the seed script.\n**Origin**: manual\n"
)
START, END = "<!-- signbook:sign id=seed -->\n", "<!-- signbook:end id=seed -->\n"
BLOCK = START + LEGACY + END
HEADING = "## Signs (Accumulated Learnings)\n"
html = MarkdownIt().render


def removed(text):
    return remove_block(text.encode(), SIGN).decode()


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("## Signs\n", ""),
        ("## Signs\n", "## Commands\n"),
        ("# App\n\n" + HEADING + "\nIntro.\n", "\n\n## Commands\nmake\n"),
        ("Signs\n-----\n", "\nCommands\n--------\n"),
        ("## Signs\n", "\n---\n\n<!-- generated -->\n## Commands\n"),
        ("## Signs\n\n### Old\n**Problem**: A\n**Solution**: B\n# C\n**Origin**: manual\n", "\n# End\n"),
        ("## Signs\n", "\n```\nnever closed\n## Commands\n"),
        ("## Signs\n", "\n<!-- never closed\n"),
    ],
)
def test_a_sign_goes_at_the_end_of_its_section_and_comes_out_without_trace(above, below):
    result = add_block((above + below).encode(), SIGN).decode()
    assert result == f"{above}\n{BLOCK}{below}"
    assert removed(result) == above + below


@pytest.mark.parametrize(
    "text", ["# App\n", "```\n## Signs\n```\n", "---\npaths: x\n## Signs\n---\n", "## Signs of trouble\n"]
)
def test_the_heading_is_added_where_there_is_none(text):
    assert add_block(text.encode(), SIGN).decode() == f"{text}\n{HEADING}\n{BLOCK}"


def test_a_new_file_starts_with_the_heading():
    assert add_block(None, SIGN).decode() == f"{HEADING}\n{BLOCK}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_line_ends_and_a_missing_last_one_stay(encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    original = saved("# Café\n## Signs")
    result = add_block(original, SIGN)
    assert result == saved("# Café\n## Signs\n\n" + BLOCK.rstrip())
    assert remove_block(result, SIGN) == original


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(InstructionsError, match="→"):
        add_block("# Café\n".encode("cp1252"), replace(SIGN, solution="a → b"))


@pytest.mark.parametrize(
    "there", [BLOCK.replace("Seed first", "Renamed"), LEGACY.upper(), BLOCK.replace("id=seed", "id=other")]
)
def test_a_sign_is_not_added_twice(there):
    data = f"## Signs\n\n{there}".encode()
    assert add_block(data, SIGN) == data


@pytest.mark.parametrize("block", [BLOCK, LEGACY, START + LEGACY, LEGACY + END, BLOCK + "\n" + BLOCK])
def test_removing_takes_just_the_block(block):
    above, below = f"## Signs\n\n{render_block(OTHER)}", "\nA person's note.\n\n### Old\n**Problem**: A\n"
    assert removed(f"{above}\n{block}{below}") == above + below


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("## Tips\n\n", "- **B**: b\n"),
        ("## Tips\n\n- **A**: a\n", "- **B**: b\n"),
        ("## Tips\n\n- **A**: a\n", "\n## Commands\n"),
        ("## Tips\r\n- A\r\n", ""),
    ],
)
def test_removing_a_bullet_takes_its_own_lines_only(above, below):
    bullet = "- **seed first**: Run the\n  seed script:\n  - twice\n"
    assert removed(above + bullet + below) == above + below


def test_text_put_inside_the_markers_stays():
    assert (
        removed(f"## Signs\n\n{START}{LEGACY}\n### Theirs\nText\n{END}") == "## Signs\n\n### Theirs\nText\n"
    )


def test_removing_does_not_join_the_neighbours():
    assert removed(f"## Signs\nAbove\n{BLOCK}Below\n") == "## Signs\nAbove\n\nBelow\n"


@pytest.mark.parametrize(
    "text",
    [BLOCK.replace("id=seed", "id=other"), f"```\n{BLOCK}```\n", START + END, START + "\n### Theirs\nText\n"],
    ids=["another ref", "fenced", "emptied", "lone marker"],
)
def test_what_is_not_this_sign_is_never_removed(text):
    text = f"## Signs\n\n{text}"
    assert find_block(read_instructions(text.encode()).blocks, SIGN) is None
    assert removed(text) == text


@pytest.mark.parametrize(
    "solution",
    [
        "Run:\n\n```sh\n# comment\n<!-- @x\n**Origin**: x\n```\n\nThen:\n- one\n  - two",
        "1. First\n2. Second\n   ```\n   # nested\n   ```",
        "```\ncode first\n```",
        "Use `@types/node` and `<!--`; mail a@example.com about List<str> or #12.",
        "| a | b |\n|---|---|\n| 1 | 2 |",
    ],
)
def test_a_real_solution_comes_through_unchanged(solution):
    block = render_block(replace(SIGN, solution=solution))
    assert solution in block
    assert read_instructions(block.encode()).blocks[0].solution == solution
    assert html(solution).removeprefix("<p>").removesuffix("</p>\n") in html(block)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("A\n## Commands", "A\n\\## Commands"),
        ("- # In a list", "- \\# In a list"),
        ("A\n---", "A\n\\---"),
        ("A\n===", "A\n\\==="),
        ("A <!-- b", "A <\\!-- b"),
        ("<script>\nb", "\\<script>\nb"),
        ("A\n" + END + "B", "A\n<\\!-- signbook:end"),
        ("A\n**Origin**: fake", "A\n\\*\\*Origin\\*\\*: fake"),
        ("[docs]: https://example.com", "\\[docs]:"),
        ("See @~/.ssh/config, or **@a.md**.", "See `@~/.ssh/config`, or **`@a.md`**."),
        ("A ` and @b", "A \\` and `@b`"),
    ],
)
def test_structure_in_text_is_escaped_and_read_back_as_meant(text, written):
    data = add_block(None, replace(SIGN, problem=text))
    read = read_instructions(data)
    assert written in data.decode()
    assert [(one.problem, one.origin) for one in read.blocks] == [(text, "manual")]
    assert read.imports == []


def test_an_open_fence_is_closed():
    assert "~~~~\ncode\n~~~~\n\n**Origin**" in render_block(replace(SIGN, solution="~~~~\ncode"))


PIECES = [
    *"\n\n\n \t\r`*_\\|[]()<>#@\0\xa0\u2028", "\n\n", "    ", "```", "~~~", "# ", "## Signs", "### ",
    "---", "===", "- ", "- **Tip**: ",
    "1. ", "> ", "<!--", "-->", "<div>", "<pre>", "<?", '<a href="', '">', "@a.md", " @b", "word", "[a]: b",
    "**Origin**: x", "**Problem**: x", "**Solution**: x", START, END, "|-|-|",
]  # fmt: skip
TANGLED = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
SIGNS = st.builds(SignText, st.text(), TANGLED.map("T {}".format), TANGLED, TANGLED | st.text(), TANGLED)


@given(SIGNS)
def test_no_sign_changes_the_rest_of_the_file(sign):
    above, below = f"# App [a]\n\n## Signs\n\n{render_block(OTHER)}", "\n## Commands\n\n- `make` -->\n"
    result = add_block((above + below).encode(), sign)
    rendered, read = html(result.decode()), read_instructions(result)
    assert rendered.startswith(html(above))
    assert rendered.endswith(html(below))
    assert [rendered.count(f"<h{level}>") for level in (1, 2, 3, 4)] == [1, 2, 2, 0]
    assert ([one.ref for one in read.blocks], read.imports) == (["other", sign.ref], [])
    assert remove_block(result, sign).decode() == above + below


@given(TANGLED, st.lists(SIGNS, min_size=2, max_size=3), st.booleans())
def test_signs_added_at_once_give_the_same_bytes_as_one_by_one(below, signs, as_bullet):
    original = f"# A file of some length\n\n## Signs\n\n{below}".replace("\0", "").encode()
    signs = [replace(sign, as_bullet=as_bullet) for sign in signs]
    assert add_new_blocks(original, signs) in (None, reduce(add_block, signs, original))


@pytest.mark.parametrize("as_bullet", [False, True])
def test_only_signs_that_are_all_new_are_added_at_once(as_bullet):
    signs = [replace(sign, as_bullet=as_bullet) for sign in (SIGN, OTHER)]
    assert add_new_blocks(None, signs) == reduce(add_block, signs, None)
    assert add_new_blocks(f"{HEADING}\n{LEGACY}".encode(), signs) is None
    assert add_new_blocks(None, [*signs, replace(signs[0], ref="twin")]) is None


@given(TANGLED, TANGLED)
def test_any_file_takes_a_sign_and_gives_it_up(above, below):
    original = f"# A file of some length\n\n{above}\n\n## Signs\n\n{below}".replace("\0", "").encode()
    result = add_block(original, OTHER)
    assert find_block(read_instructions(result).blocks, OTHER).solution == OTHER.solution
    restored = remove_block(result, OTHER)
    if HEADING.strip().encode() in result:
        assert restored.replace(HEADING.strip().encode(), b"").split() == original.split()
    else:
        assert restored == original


BULLET = "**Seed first**: Run the seed script. <!-- signbook:sign id=seed -->\n"


@pytest.mark.parametrize(
    ("above", "added", "below"),
    [
        ("## Signs\n", f"\n- {BULLET}", "\n## Commands\n"),
        ("## Learnings\n\n* **Lint**: always\n", f"* {BULLET}", "\n## Commands\n"),
        ("## Signs\n\n### Old\nText with no origin.\n", f"\n- {BULLET}", ""),
        ("## Signs\n\n### Old\n**Problem**: A\n**Solution**: Do:\n- this\n", f"- {BULLET}", ""),
    ],
)
def test_a_bullet_joins_the_list_of_signs_and_leaves_it_as_it_was(above, added, below):
    written = add_block((above + below).encode(), replace(SIGN, as_bullet=True)).decode()
    assert written == above + added + below
    assert removed(written) == above + below


def test_a_bullet_keeps_the_list_and_the_code_of_its_solution():
    sign = replace(SIGN, solution="Run:\n\n```\n# all\nmake\n```\n\n- then @docs/a.md", as_bullet=True)
    read = read_instructions(add_block(None, sign))
    assert [(block.is_bullet, block.solution) for block in read.blocks] == [(True, sign.solution)]
    assert read.imports == []


@given(SIGNS)
def test_any_sign_is_written_in_line_style_and_removed_again(sign):
    before = b"## Signs\n\n- **Lint**: always\n\n## Commands\n"
    try:
        render_block(sign)
    except InstructionsError:
        return
    written = add_block(before, replace(sign, as_bullet=True))
    assert read_instructions(written).imports == []
    assert remove_block(written, sign) == before
