from core.text.hidden import has_hidden, one_line, reveal


def test_hidden_characters_are_spelled_out():
    assert reveal("rm\u200b \u202ex\U000e0041\x1b") == "rm⟦U+200B⟧ ⟦U+202E⟧x⟦U+E0041⟧⟦U+001B⟧"


def test_ordinary_text_hides_nothing():
    assert not has_hidden("Café 日本語 ⚠️ done\n\tnext")


def test_one_line_leaves_no_break():
    assert one_line("Fix\n\nSigned-off-by: x\u2028y\u200b") == "Fix Signed-off-by: x y"
