import pytest

from claudestep.formats.spec import read_spec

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
