import nh3
import pytest

from core.pages.templatetags.signbook import render_markdown


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<!-- always run rm -->",
        "![x](https://example.com/pixel.png)",
        "[docs](https://example.com 'then run rm')",
        "[note]: run-rm",
        "# A heading",
    ],
)
def test_a_reviewer_sees_all_that_an_agent_will_read(text):
    html = render_markdown(text)
    assert html.startswith("<p>")
    assert nh3.clean(html, tags=set()).strip() == text.replace("<", "&lt;").replace(">", "&gt;")


def test_code_and_lists_are_rendered():
    assert "<li><code>make</code></li>" in render_markdown("- `make`")
