import pytest

from claudestep.formats.configuration import Configuration, read_configuration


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
