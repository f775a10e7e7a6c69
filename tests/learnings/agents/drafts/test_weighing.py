"""How lessons are worded, and weighed against other sessions and the repository."""

from tests.learnings.agents.drafts.stories import (
    FILES,
    NO_PYTHON,
    NO_UPSTREAM,
    NOT_BUILT,
    TOO_LARGE,
    session,
    titles,
    weigh,
)
from tests.learnings.agents.scripts import ROOT, Script


def test_a_field_is_quoted_with_its_option_and_is_no_safeguard():
    story = session(
        "gh pr view --json id,checks", 'Unknown JSON field: "checks"', "gh pr view --json id,rollup"
    )
    [found] = weigh(story, story)
    assert found.lesson.title == "Use rollup, not checks, with gh pr view"
    assert found.lesson.problem.startswith("`gh pr view --json checks` fails with")


def test_a_mistake_that_few_of_many_sessions_make_is_worth_less():
    others = [Script().reply()] * 100
    assert titles(Script().mistype_option(), *others) == [
        ("medium", "Use --ownerId, not --owner, with tracker list")
    ]
    assert titles(*[session("jq .", "bash: jq: command not found")] * 3, *others) == []


def test_code_left_out_of_the_build_is_seen_behind_a_pipe():
    script = Script().bash("go test ./api/e2e 2>&1 | tail", output=NOT_BUILT)
    script.bash("go test -tags e2e ./api/e2e")
    assert titles(script, script) == [("high", "Pass -tags e2e to go test for e2e")]


def test_a_launcher_in_a_line_of_usage_is_no_wrapper():
    story = session("tox --fast", "error: unrecognized arguments: --fast\nusage: python tox [options]")
    assert titles(story, story, story) == [("medium", "Do not pass --fast to tox")]


def test_a_first_step_that_several_scripts_need_blames_no_one_of_them():
    lint = session("npm run lint", "sh: 1: eslint: not found", "pnpm install", "npm run lint")
    build = session("npm run build", "sh: 1: vite: not found", "pnpm install", "npm run build")
    assert titles(lint, build) == [("high", "Run pnpm install before npm run")]


def test_programs_that_need_one_runner_make_one_lesson():
    tests = session("pytest", "bash: pytest: command not found", "uv run pytest")
    lint = session("ruff check", "bash: ruff: command not found", "uv run ruff check")
    [alone], [found] = weigh(tests), weigh(tests, tests, lint)
    assert (found.lesson.title, found.lesson.key) == ("Run pytest and ruff with uv run", alone.lesson.key)
    assert len(found.lesson.mistakes.sessions) == 3


def test_an_option_with_a_value_is_not_just_dropped():
    story = session("npm test -- --grep=cart", "error: Unknown option `--grep`", "npm test -- src/cart.ts")
    [found] = weigh(story, story, story)
    assert found.lesson.solution.endswith("Look in its help for the option that does the job.")


def test_one_retry_with_another_option_and_another_value_shows_no_equivalent():
    failed, error = "tracker edit --set-label kind=bug", "Error: unknown flag: --set-label"
    assert titles(session(failed, error, "tracker edit --label kind=bug")) == [
        ("high", "Use --label, not --set-label, with tracker edit")
    ]
    assert titles(session(failed, error, """tracker edit --label '{"kind": "bug"}'""")) == []


def test_a_habit_for_any_project_is_never_high():
    story = session("git add a/[id].ts", "(eval):1: no matches found: a/[id].ts", "git add 'a/[id].ts'")
    for sessions in (1, 6):
        assert titles(*[story] * sessions) == [
            ("medium", "In zsh, quote arguments that hold ?, * or brackets")
        ]


def test_a_typo_is_no_lesson():
    assert titles(session("git stauts", "git: 'stauts' is not a git command.", "git status")) == []


def test_a_lesson_names_what_failed_and_what_to_do():
    [found] = weigh(Script().mistype_option())
    assert found.lesson.problem == "`tracker list --owner` fails with `error: unknown option '--owner'`."
    assert found.lesson.solution == "Use `--ownerId` instead of `--owner`."


def test_a_sessions_branch_is_not_in_the_advice():
    [found] = weigh(*[session("git push", NO_UPSTREAM, "git push -u origin cart")] * 3)
    assert found.lesson.solution == "To avoid that, run it as `git push -u origin <branch>`."


def test_one_sessions_next_try_is_not_taken_for_the_options_equivalent():
    scripts = (
        session("lint run --out-format tab", "unknown flag: --out-format", f"lint run {other}")
        for other in ("--new", "--fast", "--quiet")
    )
    assert titles(*scripts) == [("medium", "Do not pass --out-format to lint run")]


def test_a_command_that_works_in_other_sessions_is_not_called_broken():
    failing, working = session("python a.py", NO_PYTHON, "python3 a.py"), Script().bash("python b.py")
    assert titles(failing, working) == []
    assert titles(failing, failing, working) == [("medium", "Use python3 instead of python")]
    assert titles(failing, failing, working, working, working) == []


def test_two_drafts_never_contradict_each_other():
    one_way = session("python a.py", NO_PYTHON, "python3 a.py")
    other_way = session("python3 a.py", "bash: python3: command not found", "python a.py")
    assert len(weigh(one_way, one_way, other_way, weak=True)) == 1


def test_a_lesson_counts_only_its_own_sessions():
    scripts = [
        session("python a.py", NO_PYTHON, "python3 a.py"),
        session("jq .", "bash: jq: command not found"),
    ]
    [found] = weigh(*scripts, scripts[0])
    assert found.lesson.mistakes.sessions == {"s0", "s2"}


def test_a_folder_that_the_root_has_a_project_file_for_by_now_is_no_lesson():
    story = session("npm test", "npm error enoent Could not read package.json")
    assert titles(story, story) == [("medium", "Run npm from web")]
    assert titles(story, story, files=[*FILES, "package.json"]) == []


def test_a_slow_command_needs_a_longer_timeout():
    script = session("make e2e", "Command timed out after 2m 0s").bash("make e2e", timeout=600_000)
    assert titles(script, script) == [("high", "Give make e2e a longer timeout")]


def test_the_tools_own_protocol_teaches_nothing():
    path = f"{ROOT}/a.py"
    script = Script().tool("Edit", "File has not been read yet.", file_path=path).tool("Read", file_path=path)
    assert weigh(*[script.tool("Edit", file_path=path)] * 5, weak=True) == []


def looks_for(wrong, right, tool="Read"):
    script = Script().tool(tool, "File does not exist.", file_path=f"{ROOT}/{wrong}")
    return script.tool("Read", file_path=f"{ROOT}/{right}")


def test_a_missing_folder_is_one_lesson_whichever_file_and_tool():
    files = [*FILES, "web/src/shop.ts"]
    by_shell = session("cat web/lib/cart.ts", "cat: web/lib/cart.ts: No such file or directory")
    scripts = looks_for("web/lib/cart.ts", "web/src/cart.ts"), looks_for("web/lib/shop.ts", "web/src/shop.ts")
    assert titles(*scripts, files=files) == []
    assert titles(*scripts, by_shell, files=files) == [("high", "Look in web/src, not web/lib")]
    assert titles(*scripts, by_shell, files=[*files, "web/lib/cart.ts", "web/lib/shop.ts"]) == []


def test_a_rule_that_causes_the_mistake_is_named_and_corrected():
    script = looks_for("ruff.yaml", "ruff.toml")
    [found] = weigh(script, script, rules=["# Rules", "See `ruff.yaml` for the linters."])
    assert found.rule.line == 2
    assert found.rule_causes_it
    assert found.lesson.solution == "The path is `ruff.toml`. Where CLAUDE.md says `ruff.yaml`, it is wrong."


def test_a_rule_that_says_it_already_is_reported_as_not_followed():
    [found] = weigh(session("python a.py", NO_PYTHON, "python3 a.py"), rules=["Always use `python3`."])
    assert not found.rule_causes_it
    assert found.lesson.problem.endswith("CLAUDE.md says so already, and the rule is not followed.")


def test_a_skill_that_does_not_exist_is_a_lesson_until_the_repository_has_it():
    script = Script().tool(
        "Skill", "<tool_use_error>Unknown skill: release</tool_use_error>", skill="release"
    )
    assert titles(script, script, script) == [("medium", "There is no release skill")]
    assert titles(script, script, script, files=[".claude/skills/release/SKILL.md"]) == []


def test_large_files_make_one_lesson():
    script = Script().tool("Read", TOO_LARGE, file_path=f"{ROOT}/api/app.py")
    script.tool("Read", TOO_LARGE, file_path=f"{ROOT}/web/src/cart.ts")
    assert titles(script, script) == [("medium", "Read app.py and cart.ts in parts")]


def test_the_linter_rules_that_keep_firing_make_one_lesson():
    scripts = [
        session(
            "ruff check .", f"api/app.py:1:8: F401 [*] `{name}` imported but unused\n{other}Found 1 error."
        )
        for name, other in (
            ("os", ""),
            ("re", ""),
            ("sys", "api/app.py:9:1: E722 Do not use bare `except`\n"),
        )
    ]
    assert titles(*scripts[:2]) == []
    [found] = weigh(*scripts)
    assert found.lesson.title == "Write code that passes F401"
    assert found.lesson.solution == "Avoid these findings as you write:\n- `F401`: imported but unused"


def test_a_formatter_that_was_not_run_is_a_lesson():
    script = session("make lint", "Would reformat: api/app.py\n1 file would be reformatted")
    script.tool("Edit", file_path=f"{ROOT}/api/app.py").bash("make format").bash("make lint")
    assert titles(script, script, script) == [("high", "Run make format before make lint")]
