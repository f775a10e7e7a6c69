"""Which kinds of data a member has. Sidebar entries, tabs and filters that would be empty fold away."""

from functools import lru_cache
from typing import Any

from django.db.models import Exists, QuerySet

from claudestep.models import Operation, Project, PullRequest, Task
from core.accounts.actors import Actor
from core.prepared import Prepared
from core.repos.models import Repository
from dashboard.budgets.models import Budget
from learnings.agents.models import Failure, Loaded, Session
from learnings.agents.protocol import Kind
from learnings.recorder.models import Cascade, Epic, Pattern, Record
from learnings.signs.guards.models import Guard, Hit, Suggestion
from learnings.signs.models import InstructionFile, Sign, Status

# The name of each kind, rows that show it, and their lookup to a repository if any. An index must serve each.
KINDS: list[tuple[str, QuerySet[Any], str]] = [
    ("repositories", Repository.objects.all(), "pk"),
    ("failing syncs", Repository.objects.exclude(sync_error=""), "pk"),
    ("signs", Sign.objects.all(), "repository"),
    ("applied signs", Sign.objects.filter(status__in=[Status.APPLIED, Status.RETIRED]), "repository"),
    ("decided signs", Sign.objects.filter(decided_by__gt=""), "repository"),
    ("guards", Guard.objects.all(), "sign__repository"),
    ("guards", Suggestion.objects.all(), "sign__repository"),
    ("instruction files", InstructionFile.objects.all(), "repository"),
    ("failures", Pattern.objects.filter(occurrences__gt=0), "repository"),
    ("uncategorised", Pattern.objects.filter(occurrences__gt=0, category="", muted=False), "repository"),
    ("cascades", Cascade.objects.all(), "repository"),
    ("cascades", Hit.objects.filter(opens_cascade=True), "sign__repository"),
    ("epics", Epic.objects.all(), "repository"),
    ("epics", Record.objects.filter(epic__gt=""), "repository"),
    ("blocked calls", Failure.objects.filter(kind=Kind.BLOCKED.value), "repository"),
    ("sessions", Session.objects.all(), "repository"),
    ("hook reports", Loaded.objects.all(), "repository"),
    ("projects", Project.objects.all(), "repository"),
    ("tasks", Task.objects.all(), "project__repository"),
    ("pull requests", PullRequest.objects.all(), "project__repository"),
    ("operations", Operation.objects.all(), "pull_request__project__repository"),
    ("budgets", Budget.objects.all(), "repository"),
    ("budgets", Budget.objects.exclude(team=None, person=None, agent=""), ""),
]


def contents_for(actor: Actor) -> set[str]:
    """Returns the names of the `KINDS` that the actor's repositories hold now. It takes one query."""
    rows = _question(actor, actor.is_narrowed).rows()
    return {name for row in rows for (name, *_), is_there in zip(KINDS, row, strict=True) if is_there}


@lru_cache(maxsize=512)
def _question(actor: Actor, is_narrowed: bool) -> Prepared[Repository]:
    """Caches the SQL, not its result. `is_narrowed` is in the key because equal actors can differ in it."""
    visible = Repository.objects.visible_to(actor).order_by()

    def seen(rows: QuerySet[Any], lookup: str) -> QuerySet[Any]:
        """Admins are filtered too, as indexes start with the repository. Not every budget has one."""
        is_unscoped = not lookup or (actor.is_admin and rows.model is Budget)
        return rows if is_unscoped else rows.filter(**{f"{lookup}__in": visible})

    answers = [Exists(seen(rows, lookup)) for _, rows, lookup in KINDS]
    return Prepared(lambda: visible.values_list(*answers)[:1])
