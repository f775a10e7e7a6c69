import random
from collections import Counter

import pytest
from django.db.models import Sum

from core.repos.models import Repository
from dashboard.rollups.facts import TOKENS
from dashboard.rollups.models import Change, Expense
from dashboard.rollups.services import REBUILD, refresh_now
from learnings.agents.models import Charge, Session
from tests.claudestep.files import operation, pull_request
from tests.support.changes import Timeline

DAY = 24


def ties():
    """The cost of sessions by pull request number, or else by why it has none."""
    refresh_now(Repository.objects.all())
    found = Counter()
    for tie, number, cost in Expense.objects.exclude(tie="").values_list(
        "tie", "listed_pull__number", "cost_usd"
    ):
        found[number or tie] += cost
    return found


def test_a_session_is_split_across_its_branches(timeline):
    timeline.pull(1, "one", 10, merged=40)
    timeline.pull(2, "two", 12)
    timeline.session("s", (8, "trunk", 1), (9, "one", 2), (11, "two", 4), (13, "HEAD", 8), (14, "idea", 16))
    assert ties() == {"shared": 1, 1: 2, 2: 4, "detached": 8, "unopened": 16}


def test_work_before_the_opening_counts_and_work_after_the_merge_does_not(timeline):
    timeline.pull(1, "fix", 10, merged=12)
    timeline.session("long ago", (-40 * DAY, "fix", 1))
    timeline.session("last week", (-7 * DAY, "fix", 2))
    timeline.session("across the merge", (9, "fix", 4), (12, "fix", 8), (13, "fix", 16))
    assert ties() == {"unopened": 1, 1: 14, "late": 16}


def test_a_branch_name_that_is_used_again_is_divided_by_time(timeline):
    timeline.pull(1, "fix", 9, closed=11)
    timeline.pull(2, "fix", 15, merged=16)
    timeline.pull(3, "fix", 100 * DAY)
    timeline.session("s", (10, "fix", 1), (12, "fix", 2), (17, "fix", 4), pull_request=2)
    timeline.session("later", (99 * DAY, "fix", 8))
    assert ties() == {1: 1, 2: 2, "late": 4, 3: 8}


def test_of_two_that_were_open_together_the_merged_one_has_the_work(timeline):
    timeline.pull(1, "fix", 5, closed=20)
    timeline.pull(2, "fix", 6, merged=20)
    timeline.session("s", (10, "fix", 1))
    assert ties() == {2: 1}


def test_a_fork_has_the_work_on_its_branch_only_if_a_session_names_it(timeline):
    timeline.pull(1, "patch", 5, fork=True)
    timeline.pull(2, "trunk", 5, fork=True)
    timeline.session("first", (10, "trunk", 1), (11, "patch", 2))
    assert ties() == {"shared": 1, "unopened": 2}
    timeline.session("second", (9 * DAY, "patch", 4), pull_request=1)
    assert ties() == {"shared": 1, 1: 6}


def test_a_reopened_pull_request_takes_back_the_work_done_meanwhile(timeline):
    timeline.session("before", (10, "fix", 1))
    timeline.session("meanwhile", (10 * DAY, "fix", 2))
    timeline.pull(1, "fix", 9, closed=20)
    assert ties() == {1: 1, "late": 2}
    timeline.pull(1, "fix", 9)
    assert ties() == {1: 3}
    assert set(Expense.objects.values_list("tie", flat=True)) == {"open"}


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([(8, "trunk", 1), (9, "stated", 2), (21, "trunk", 4)], {2: 3, "shared": 4}),
        ([(8, "other", 1), (9, "stated", 2), (10, "idea", 4)], {1: 1, 2: 2, "unopened": 4}),
        ([(8, "other", 1), (9, "local-name", 2)], {1: 1, 2: 2}),
        ([(8, "HEAD", 1)], {2: 1}),
        ([(30, "stated", 1)], {"late": 1}),
    ],
)
def test_a_session_that_names_its_pull_request(timeline, calls, expected):
    timeline.session("s", *calls, pull_request=2)
    ties()
    timeline.pull(1, "other", 5)
    timeline.pull(2, "stated", 10, merged=20)
    assert ties() == expected


def test_a_session_with_no_times_of_its_own_stays_with_the_pull_request_that_it_names(timeline):
    timeline.pull(1, "fix", 5, merged=6)
    timeline.session("s", (30, "", 1), pull_request=1)
    Session.objects.update(dated=False)
    assert ties() == {1: 1}


def test_a_checkout_named_after_a_pull_request_is_tied_to_it(timeline):
    timeline.pull(7, "theirs", 5, fork=True)
    timeline.session("s", (10, "pr-7", 1))
    assert ties() == {7: 1}


def test_claudestep_keeps_its_figures_and_nothing_counts_twice(work, report):
    timeline = Timeline(work(pull_request(1, 1, "merged", [operation(1)])))
    timeline.session("in it", (10, "claude-step-tidy-1", 2))
    timeline.session("its run", (10, "fix", 4), run_id="500")
    timeline.session("both", (10, "claude-step-tidy-1", 8), (11, "fix", 16))
    before = report("spend")
    timeline.pull(1, "claude-step-tidy-1", 9, merged=20)
    timeline.pull(2, "fix", 9, merged=20)
    assert ties() == {"project": 10, 2: 16}
    assert report("spend") == before
    assert before["sessions_usd"] == 26


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_the_parts_add_up_and_equal_a_rebuild(timeline, seed):
    dice, branches = random.Random(seed), ["a", "b", "trunk", "HEAD"]
    for step in range(16):
        start = dice.choice([0, 20, 9 * DAY]) + dice.uniform(1, 10)
        if dice.random() < 0.5:
            end = (
                {dice.choice(["merged", "closed"]): start + dice.uniform(0, 5)} if dice.random() < 0.8 else {}
            )
            timeline.pull(dice.randint(1, 5), dice.choice(branches), start, fork=dice.random() < 0.2, **end)
        else:
            calls = [
                (start + n * 2, dice.choice(branches[:3]), dice.randint(1, 10**6) / 10**6) for n in range(8)
            ]
            timeline.session(f"s{step}", *calls, pull_request=dice.choice([None, None, 1, 2]))
        if dice.random() < 0.4:
            ties()
    step_by_step = ties()
    sums = [Sum(column) for column in ("cost_usd", *TOKENS)]
    assert Expense.objects.aggregate(*sums) == Charge.objects.aggregate(*sums)
    Change.objects.create(repository=timeline.repository, touched={REBUILD: True})
    assert ties() == step_by_step
