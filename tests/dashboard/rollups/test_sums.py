"""Whatever happens and however it is grouped, totals equal a plain sum of what was put in."""

import random
import statistics
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from dashboard.reports.dimensions import DIMENSIONS, NONE
from dashboard.rollups.models import Expense, Finish, FinishSum, MergeSample, SpendSum
from tests.claudestep.files import operation, pull_request
from tests.support.sessions import import_session

START, DAYS = datetime(2026, 3, 1, tzinfo=UTC), 45  # Clocks change twice in these weeks.
PROJECTS = [("app", "tidy"), ("app", "types"), ("api", "tidy")]
MODELS, REVIEWERS = ["opus", "sonnet", ""], ["reviewer-a", "Reviewer-A", "reviewer-b", ""]
STATES = ["merged", "merged", "closed", "open"]


class World:
    """Random work, kept as plain dicts beside what Signbook is told."""

    def __init__(self, seed, zone, work):
        self.dice, self.zone, self.work = random.Random(seed), ZoneInfo(zone), work
        self.pulls = {
            place: [self.pull(n * 100 + k) for k in range(1, 21)] for n, place in enumerate(PROJECTS)
        }
        self.sessions, self.repositories = {}, {}

    def moment(self):
        return (START + timedelta(minutes=self.dice.randrange(DAYS * 24 * 60))).isoformat()

    def day(self, moment):
        return datetime.fromisoformat(moment).astimezone(self.zone).date()

    def pull(self, number):
        dice = self.dice
        operations = [
            operation(
                dice.choice([None, 0, *(dice.randrange(1, 10**9) / 10**8 for _ in range(3))]),
                type=dice.choice(["PRCreation", "PRRefinement", "PRSummary"]),
                model=dice.choice(MODELS),
                created_at=self.moment(),
                workflow_run_id=number * 10 + run // 2,
                tokens_input=dice.randrange(10**6),
            )
            for run in range(dice.randrange(4))
        ]
        facts = {"reviewer": dice.choice(REVIEWERS), "created_at": self.moment()}
        return pull_request(number, dice.randint(1, 8), dice.choice(STATES), operations, **facts)

    def commit(self, places):
        for repo, project in places:
            tasks = [f"Task {n}" for n in range(8)]
            self.repositories[repo] = self.work(
                *self.pulls[repo, project], repo=repo, project=project, tasks=tasks
            )

    def add_sessions(self, size):
        for n in range(len(self.sessions), len(self.sessions) + size):
            repo, first = self.dice.choice([("app", 1), ("app", 101), ("api", 201)])
            number = first + self.dice.randrange(10)
            fields = {
                "at": self.moment(),
                "model": self.dice.choice(["priced", "priced", "unheard-of"]),
                "headless": self.dice.random() < 0.5,
                "run_id": self.dice.choice(["", str(number * 10)]),
                "pull_request": self.dice.choice([None, number]),
            }
            cost = Decimal(self.dice.randrange(1, 10**7)) / 10**6
            import_session(self.repositories[repo], f"s{n}", cost, **fields)
            self.sessions[n] = fields | {"repo": repo, "cost": cost if fields["model"] == "priced" else None}

    def change_a_little(self):
        place = self.dice.choice(PROJECTS)
        pull = self.dice.choice(self.pulls[place][:10])
        pull.update(
            pr_state=self.dice.choice(STATES), reviewer=self.dice.choice(REVIEWERS), created_at=self.moment()
        )
        for one in pull["ai_operations"][:1]:
            one.update(created_at=self.moment(), cost_usd=self.dice.choice([None, 0.123456789]))
            one["workflow_run_id"] += self.dice.choice([0, 5])
        self.commit([place])

    def counts_by_sessions(self, run, operations):
        sessions = [one["cost"] or 0 for one in self.sessions.values() if one["run_id"] == run]
        costs = [cost_of(one) or 0 for one in operations]
        return sessions and 0 in costs and (sum(sessions) > sum(costs) or not sum(costs))

    def entries(self):
        pulls = {
            (repo, pull["pr_number"]): pull
            | {"project": project, "reviewer": pull["reviewer"].lower() or NONE}
            for (repo, project), listed in self.pulls.items()
            for pull in listed
        }
        runs = defaultdict(list)
        for place, pull in pulls.items():
            for one in pull["ai_operations"]:
                runs[str(one["workflow_run_id"])].append(one | {"place": place})

        def entry(place, moment, **fields):
            pull = pulls.get(place, {"project": NONE, "reviewer": NONE})
            owner = {
                "repo": place[0],
                "place": place,
                "project": pull["project"],
                "reviewer": pull["reviewer"],
            }
            return (
                owner
                | {"day": self.day(moment)}
                | {name: fields.get(name) or NONE for name in ("model", "type")}
            )

        for run, operations in runs.items():
            for one in [] if self.counts_by_sessions(run, operations) else operations:
                named = {"model": one["model"], "type": one["type"]}
                yield entry(one["place"], one["created_at"], **named) | {"cost": cost_of(one)}
        built_in_ci = set()
        for one in self.sessions.values():
            place = one["repo"], one["pull_request"]
            if operations := runs.get(one["run_id"]):
                place, counts = operations[0]["place"], self.counts_by_sessions(one["run_id"], operations)
            else:
                may_repeat = place not in pulls or any(map(cost_of, pulls[place]["ai_operations"]))
                counts = one["run_id"] or not one["headless"] or not may_repeat
            if counts:
                yield entry(place, one["at"], model=one["model"], type="Session") | {"cost": one["cost"]}
                built_in_ci.add(one["headless"] and place)
        silent = {place for place, pull in pulls.items() if not pull["ai_operations"]} - built_in_ci
        yield from (entry(place, pulls[place]["created_at"]) | {"cost": None} for place in sorted(silent))

    def merge_costs(self, since, until):
        entries = list(self.entries())
        for (repo, _), pulls in self.pulls.items():
            failed = defaultdict(Decimal)
            for pull in sorted(pulls, key=lambda pull: pull["created_at"]):
                cost = plain_sum(one["cost"] for one in entries if one["place"] == (repo, pull["pr_number"]))
                if pull["pr_state"] == "closed":
                    failed[pull["task_index"]] += cost or 0
                elif pull["pr_state"] == "merged":
                    before = failed.pop(pull["task_index"], 0)
                    if cost is not None and since <= self.day(pull["created_at"]) <= until:
                        yield cost + before


def cost_of(one):
    return None if one.get("cost_usd") is None else Decimal(str(one["cost_usd"]))


def plain_sum(costs):
    known = [cost for cost in costs if cost is not None]
    return sum(known) if known else None


def stored_rollups():
    return [
        sorted(str({**row, "id": 0}) for row in model.objects.values())
        for model in (Expense, SpendSum, Finish, FinishSum, MergeSample)
    ]


@pytest.mark.parametrize(("seed", "zone"), [(1, "America/Los_Angeles"), (2, "Pacific/Auckland")])
def test_every_grouping_equals_a_plain_sum(work, report, cli, settings, seed, zone):
    settings.TIME_ZONE = zone
    world = World(seed, zone, work)
    world.commit(PROJECTS[::2])
    world.add_sessions(24)
    world.commit(PROJECTS[1:2])
    for _ in range(3):
        world.change_a_little()
        world.add_sessions(1)

    dice, entries = world.dice, list(world.entries())
    for _ in range(15):
        since = date(2026, 2, 26) + timedelta(days=dice.randrange(30))
        until = since + timedelta(days=dice.randrange(80))
        example = dice.choice(entries)
        filters = {
            name: example[name] for name in ("repo", "project", "model", "reviewer") if dice.random() < 0.25
        }
        chosen = [one for one in entries if since <= one["day"] <= until and filters.items() <= one.items()]
        total, unknown = plain_sum(one["cost"] for one in chosen), sum(one["cost"] is None for one in chosen)

        spend = report("spend", since=since, until=until, **filters)
        assert (spend["cost_usd"], spend["figures"]["cost_usd"]["without_cost"]) == (total, unknown)
        for table in ("over_time", "by_outcome", *(f"by_{one.name}" for one in DIMENSIONS)):
            assert plain_sum(row["cost_usd"] for row in spend[table]) == total, table
            assert sum(row["without_cost"] or 0 for row in spend[table]) == unknown, table
        for name in ("model", "type", "reviewer"):
            for row in spend[f"by_{name}"]:
                assert row["cost_usd"] == plain_sum(one["cost"] for one in chosen if one[name] == row["name"])
        for row in spend["over_time"]:
            assert row["cost_usd"] == plain_sum(
                one["cost"] for one in chosen if row["since"] <= one["day"] <= row["until"]
            )
        if not filters and (costs := list(world.merge_costs(since, until))):
            assert spend["median_merge_usd"] == statistics.median(costs)

    for repo, project in PROJECTS:
        own = (one["cost"] for one in entries if (one["repo"], one["project"]) == (repo, project))
        assert cli.json("stats", "--repo", repo, "--project", project)["cost_usd"] == float(plain_sum(own))

    step_by_step = stored_rollups()
    cli("rebuild-rollups")
    assert stored_rollups() == step_by_step


def test_a_busy_period_is_stored_week_by_week_with_the_same_result(work, cli, monkeypatch):
    World(3, "UTC", work).commit(PROJECTS[:1])
    together = stored_rollups()
    monkeypatch.setattr("dashboard.rollups.services.FACTS_PER_TRANSACTION", 1)
    cli("rebuild-rollups")
    assert stored_rollups() == together
