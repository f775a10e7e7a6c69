import pytest

from claudestep.formats.names import Branch, parse_branch, task_hash


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Add user authentication", "39b1209d"),
        ("  Add \t user\u00a0\u2003authentication \r\n", "39b1209d"),
        ("add user authentication", "5e568318"),
        ("Caf\u00e9 \u65e5\u672c\u8a9e \U0001f680", "4c0979e7"),
        ("", "e3b0c442"),
    ],
)
def test_a_task_hashes_as_claudechain_hashes_it(description, expected):
    assert task_hash(description) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("claude-chain-tidy-2-39b1209d", Branch("tidy-2", task_hash="39b1209d")),
        ("claude-step-tidy-12345678", Branch("tidy", task_hash="12345678")),
        ("claude-step-tidy-2-14", Branch("tidy-2", task_index=14)),
        ("claude-chain-lint-20260301-101500", Branch("lint")),
        ("claude-chain-tidy-3", None),
        ("2025-12-tidy-3", None),
        ("main", None),
    ],
)
def test_a_branch_names_its_project_and_task(name, expected):
    assert parse_branch(name) == expected


def test_the_earliest_branches_count_with_the_label():
    assert parse_branch("2025-12-tidy-3", labelled=True) == Branch("tidy", task_index=3)
