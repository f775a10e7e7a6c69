"""Every row of DIMENSIONS has a filter that narrows. A new row needs its two values in `two_of_each`."""

import json
from datetime import date
from urllib.parse import urlencode

import pytest

from core.repos.models import Repository
from dashboard.reports.catalogue import REPORTS
from dashboard.reports.dimensions import DIMENSIONS
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import FINISHES, Selection
from learnings.signs.models import Sign
from tests.claudestep.files import operation, pull_request
from tests.support.repeating import built_once

MARCH = {"since": "2026-03-01", "until": "2026-03-31"}
# For each report: a figure, its value for all of `two_of_each`, and its value for "one" alone.
FIGURES = {
    "spend": ("cost_usd", 3, 1),
    "delivery": ("merged", 2, 1),
    "attention": ("stale", 2, 1),
    "learning": ("waiting", 2, 1),
    "budgets": ("cost_usd", 3, 1),
}


@pytest.fixture
@built_once
def two_of_each(work):
    """Work for $1 that is called "one" in every dimension, and work for $2 that is called "two"."""
    for cost, name in enumerate(["one", "two"], 1):
        merged = pull_request(1, 1, "merged", [operation(cost, model=name, type=name)], reviewer=name)
        repository = work(merged, pull_request(2, 2, reviewer=name), repo=name, project=name)
        Sign.objects.create(repository=repository, ref=name, title=name)


OF_OPERATIONS = [one for one in DIMENSIONS if one.name not in ("team", "person", "agent")]
"""Every operation has the same value in the others. test_people.py has those."""


@pytest.mark.parametrize("dimension", OF_OPERATIONS, ids=lambda dimension: dimension.name)
def test_a_dimensions_filter_narrows_wherever_it_is_offered(two_of_each, dimension, client_as, api_as, cli):
    member, api, narrowed = client_as("viewer"), api_as("viewer"), MARCH | {dimension.filter: "one"}
    by_value = member.get(f"/reports/spend/by_{dimension.name}/", MARCH | {"format": "json"})
    costs = {row["name"]: row["cost_usd"] for row in json.loads(by_value.getvalue()) if row["cost_usd"]}
    assert costs == {"one": 1, "two": 2}

    entries = json.loads(member.get("/reports/spend/entries/", narrowed | {"format": "json"}).getvalue())
    assert {row[dimension.name] for row in entries} == {"one"}
    assert sum(row["cost_usd"] or 0 for row in entries) == 1

    spend, overview = (
        api.get(f"/reports/{name}?{urlencode(narrowed)}").json() for name in ("spend", "overview")
    )
    assert overview["figures"]["cost_usd"] == spend["figures"]["cost_usd"]

    for name in REPORTS.keys() - {"overview", "changes", "coverage"}:  # The last two have no operations.
        key, of_both, of_one = FIGURES[name]
        is_offered, path = name in dimension.reports, f"/reports/{name}"
        document = api.get(f"{path}?{urlencode(narrowed)}").json()
        assert document["figures"][key]["value"] == (of_one if is_offered else of_both), name
        page = member.get(f"{path}/", MARCH).text
        assert (f'id="filter-{dimension.filter}"' in page) == is_offered, name
        if is_offered:
            select = page.partition(f'"filter-{dimension.filter}"')[2].partition("</select>")[0]
            assert '<option value="two"' in select, name
            options = [f"--{option}={value}" for option, value in narrowed.items()]
            assert cli.json("report", name, *options)["figures"][key]["value"] == of_one, name


def test_a_dimension_that_pull_requests_lack_selects_none_of_them(two_of_each):
    march = Selection(
        list(Repository.objects.values_list("pk", flat=True)), Period.month_of(date(2026, 3, 1))
    )
    assert FINISHES.total(march, "merged") == {"merged": 2}
    assert FINISHES.total(march.narrowed(type=["one"]), "merged") == {"merged": 0}
