import pytest

from learnings.agents.client.failures.signals import may_hide_failure


@pytest.mark.parametrize("output", ["12: func open() error {", "12 passed, 0 failed", "Found 0 errors."])
def test_ordinary_output_that_speaks_of_errors_needs_no_closer_look(output):
    assert not may_hide_failure("make 2>&1 | tail", output)


@pytest.mark.parametrize(
    "output",
    ["\x1b[31m2\x1b[0m failed", "Found 10 errors.", "fatal: bad object", "sh: 1: make: not found"],
)
def test_a_count_of_faults_a_crash_or_a_cause_needs_one(output):
    assert may_hide_failure("make 2>&1 | tail", output)
