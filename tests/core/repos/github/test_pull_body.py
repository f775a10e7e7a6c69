from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.repos.github.pull_body import END, describe, within
from core.repos.publishers import ListedDecision

awkward = st.lists(
    st.sampled_from(["`", "```", "\n", "\r", " ", "@team", "Fixes #1", "![x](y)", END, "\\"])
).map("".join)


@given(awkward)
def test_an_agents_text_only_ever_appears_as_code(text):
    body = describe([ListedDecision("Add", f"a{text}", {"Approved by": f"a{text}"}, {"Problem": text})])
    tokens = MarkdownIt().parse(body)
    inline = [child for token in tokens for child in token.children or []]
    prose = "".join(child.content for child in inline if child.type != "code_inline")
    assert not {"@", "#", "x"} & set(prose)
    assert sum(token.type == "html_block" for token in tokens) == 2
    assert within(f"Before\n{body}\nAfter", "new") == "Before\nnew\nAfter"


def test_a_long_list_stays_within_githubs_limit():
    body = describe(
        [ListedDecision("Add", f"Sign {n}", quotes={"Problem": "word " * 999}) for n in range(5000)]
    )
    assert len(body) < 65_536
    assert "`Sign 500`" in body
    assert "more, which the changed files show" in body
