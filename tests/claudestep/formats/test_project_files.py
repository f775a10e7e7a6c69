import pytest

from claudestep.formats.project_files import Configuration, read_configuration, read_spec

SPEC = "# Tidy\n- [x] Café\n- [ ] Second\n  that wraps\n\t- [X]Nested\n```\n- [ ] Fenced\n```\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_tasks_are_the_same_however_the_file_is_saved(encoding, newline):
    tasks, problems = read_spec(SPEC.replace("\n", newline).encode(encoding))
    assert [(task.index, task.description, task.ticked) for task in tasks] == [
        (1, "Café", True),
        (2, "Second", False),
        (3, "Nested", True),
        (4, "Fenced", False),
    ]
    assert (tasks, problems) == read_spec(SPEC.encode())


@pytest.mark.parametrize("line", ["* [ ] a", "1. [ ] a", "- [] a", "-  [ ] a"])
def test_a_checkbox_that_claudechain_skips_is_reported(line):
    tasks, problems = read_spec(f"- [ ] Real\n{line}\n".encode())
    assert (len(tasks), [problem.line for problem in problems]) == (1, [2])


def test_a_task_behind_a_byte_order_mark_is_counted_and_reported():
    tasks, [problem] = read_spec("- [ ] First\n".encode("utf-8-sig"))
    assert len(tasks) == 1
    assert "byte order mark" in problem.message


def test_a_spec_without_tasks_is_unread():
    tasks, [problem] = read_spec(b"# Plan\n- [ ]\n> - [ ] quoted\n")
    assert (tasks, problem.unread) == (None, True)


def test_a_secret_is_redacted_but_still_hashed():
    [first], _ = read_spec(f"- [ ] Revoke ghp_{'a1' * 18}".encode())
    [second], _ = read_spec(f"- [ ] Revoke ghp_{'b2' * 18}".encode())
    assert first.description == second.description == "Revoke [REDACTED]"
    assert first.hash != second.hash


def test_claudechain_settings_are_read_as_typed():
    read = read_configuration(
        b"assignee: no\nbaseBranch: 1.10\nstalePRDays: '3'\nmaxOpenPRs: 0\nlabels: a,b\n"
    )
    assert read == (Configuration(assignee="no", base_branch="1.10", stale_days=3, max_open=0), [])


def test_claudestep_reviewers_have_capacities():
    text = b"reviewers:\n- username: reviewer-a\n- username: reviewer-b\n  maxOpenPRs: 5\n- maxOpenPRs: 1\n"
    configuration, [problem] = read_configuration(text)
    assert (configuration.reviewers, configuration.max_open) == ({"reviewer-a": 2, "reviewer-b": 5}, None)
    assert problem.line == 5


@pytest.mark.parametrize("text", [b"", b"# Nothing yet\n", b"---\n", b"assignee:\n"])
def test_an_empty_file_gives_the_defaults(text):
    assert read_configuration(text) == (Configuration(), [])


def test_a_misspelled_setting_is_pointed_out():
    configuration, [problem] = read_configuration(b"base_branch: develop\n")
    assert (configuration, "`baseBranch`" in problem.message) == (Configuration(), True)


def test_a_bad_value_costs_only_that_value():
    configuration, problems = read_configuration(
        b"assignee: reviewer-a\nstalePRDays: soon\nbranchPrefix: x\n"
    )
    assert configuration == Configuration(assignee="reviewer-a")
    assert sorted(problem.line for problem in problems) == [2, 3]


@pytest.mark.parametrize("text", [b"a: b\n  c: d\n", b"- a\n", b"[" * 5000, b"a: \x01"])
def test_a_file_that_is_not_settings_is_unread(text):
    configuration, [problem] = read_configuration(text)
    assert (configuration, problem.unread) == (None, True)
