import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from core.text.diffs import Diff

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n"]), min_size=1, max_size=25).map("".join)


@settings(max_examples=30)
@given(texts, texts)
def test_git_can_apply_the_diff(tmp_path_factory, before, after):
    file = tmp_path_factory.mktemp("diff") / "f"
    file.write_text(before)
    if before != after:
        patch = f"{Diff.between('f', before, after)}\n"
        subprocess.run(
            ["git", "apply"], input=patch, text=True, cwd=file.parent, check=True, capture_output=True
        )
    assert file.read_text() == after
