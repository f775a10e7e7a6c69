import pytest

from learnings.signs.review.sameness import Advice, Wording


def advice(text):
    title, solution = text.split(" | ")
    return Advice(Wording(title, "", solution))


UV = "Use uv, not pip | Install packages with `uv add`. Never run `pip install`."
LINT = "Run the linter before you push | Run `make lint` before every push."
SAME = [
    (UV, "Install dependencies with uv | Use `uv add` instead of pip."),
    (UV, "Never use pip here | Don't call pip; this project is managed with uv."),
    (UV, "Prefer uv over pip | Add Python packages with uv rather than pip."),
    (LINT, "Lint before pushing | Always run `make lint` before `git push`."),
    (LINT, "Never push without linting | Run `make lint` first."),
    ("Install with pnpm | Use `pnpm add`.", "Use pnpm, not npm | Add packages with pnpm, never with npm."),
    (
        "Never edit generated files | Change the schema and regenerate instead of editing them.",
        "Do not edit generated code by hand | Change the schema, then regenerate.",
    ),
    ("使用 uv 安装依赖 | 请使用 uv 安装依赖", "使用 uv 安装依赖 | 总是使用 uv 安装依赖"),
]
DIFFERENT = [
    (UV, "Use pip, not uv | Install packages with `pip install`. Never run `uv add`."),
    (UV, "Use pip | Install packages with pip."),
    (UV, "Use poetry, not pip | Install packages with `poetry add`. Never run `pip install`."),
    (UV, "Run the tests with uv | Use `uv run pytest`."),
    (UV, "Commit uv.lock | After `uv add`, commit uv.lock."),
    (UV, "Pin the version of uv | Use uv 0.5, not pip."),
    (LINT, "Run the tests before you push | Run `make test` before every push."),
    (LINT, "Run the linter after you push | Run `make lint` after every push."),
    (LINT, "Do not run the linter before you push | CI runs `make lint`."),
    (LINT, "Push before you run the linter | Push before `make lint`."),
    ("Run pytest with uv | Use `uv run pytest`.", "Run pytest in parallel | Use `uv run pytest -n auto`."),
    ("Skip the slow tests | Skip slow tests.", "Never skip the slow tests | Do not skip slow tests."),
    ("Use pnpm | Use `pnpm add`.", "Update pnpm | Run `corepack use pnpm@latest`."),
    ("Write tests first | Write the test before the code.", "Run the tests | Run `make test`."),
    ("Use Node 20 | Run `nvm use 20`.", "Use Node 22 | Run `nvm use 22`."),
    ("Never commit to main | Commit on a branch.", "Never force-push to main | Force-push only a branch."),
    ("Squash commits | Always squash commits.", "Don\u2019t squash commits | Keep each commit."),
    ("Indent with tabs | Indent Go with tabs.", "Indent with spaces | Indent YAML with spaces."),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_one_lesson_in_other_words_is_the_same(one, other):
    assert advice(one).is_same_as(advice(other))
    assert advice(other).is_same_as(advice(one))


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_opposite_advice_and_another_lesson_on_the_same_tool_are_not(one, other):
    assert not advice(one).is_same_as(advice(other))
    assert not advice(other).is_same_as(advice(one))


def test_a_warning_and_its_remedy_do_not_contradict_each_other():
    warning = advice("Do not mock the database in tests | Use the real Postgres.")
    remedy = advice("Use a real database in tests | Tests must hit Postgres, not mocks.")
    assert warning.may_be(remedy)
