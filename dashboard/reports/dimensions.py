"""The dimensions of reports: what spend can be filtered and broken down by.

A row of `DIMENSIONS` gives a filter in the URL, the API, the command and the page's form, a breakdown in the
Spend report, a column in its export of single rows, and stored sums. To add one, also give its column to
`Spending` in rollups/models.py (or to `SharedColumns`, if finished pull requests have it too), fill
it in rollups/facts.py, and raise `VERSION` in rollups/services.py. If the Changes report offers it, give the
column to `BranchSum` and to `BRANCH_COLUMNS` in rollups/rankings.py too.
"""

from dataclasses import dataclass

from learnings.agents.sessions.people import NOBODY

NONE = NOBODY
"""Stands for no value of any dimension, in a filter and in a table."""


@dataclass(frozen=True)
class Dimension:
    name: str
    """As in the table `by_NAME`."""
    filter: str
    """As in `?FILTER=` and `--FILTER`."""
    column: str
    """Of the rollups."""
    reports: tuple[str, ...]
    """The reports that offer its filter. With none, it narrows only Spend's list of single rows."""
    metavar: str = "NAME"
    ignores_case: bool = False
    """Its column is stored in lower case."""
    is_person: bool = False
    """People are listed by name, never ranked by what their work cost."""
    needs: str = "repositories"
    """The kind of data, from `dashboard.contents`, without which its breakdown is not offered."""

    def stored(self, value: str) -> str:
        """Returns a filter's value as its column has it."""
        return "" if value == NONE else value.lower() if self.ignores_case else value


DIMENSIONS = (
    Dimension(
        "repository",
        "repo",
        "repository_id",
        ("spend", "changes", "delivery", "attention", "learning", "budgets"),
    ),
    Dimension(
        "project", "project", "project_id", ("spend", "delivery", "attention", "budgets"), needs="projects"
    ),
    Dimension("model", "model", "model", ("spend", "delivery")),
    Dimension("type", "type", "type", (), needs="operations"),
    Dimension(
        "reviewer",
        "reviewer",
        "reviewer",
        ("spend", "delivery", "attention"),
        "LOGIN",
        ignores_case=True,
        is_person=True,
        needs="pull requests",
    ),
    TEAM := Dimension("team", "team", "team", ("spend", "changes", "budgets", "coverage"), needs="sessions"),
    PERSON := Dimension("person", "person", "person", ("spend", "budgets"), is_person=True, needs="sessions"),
    AGENT := Dimension("agent", "agent", "agent", ("spend", "changes", "budgets"), needs="sessions"),
)
REPOSITORY, PROJECT, MODEL = DIMENSIONS[:3]
"""The first two columns hold keys, so their names are looked up. Every other holds the text that is shown."""
ON_REPORTS = [dimension for dimension in DIMENSIONS if dimension.reports]
ON_ENTRIES_ONLY = [dimension for dimension in DIMENSIONS if not dimension.reports]
