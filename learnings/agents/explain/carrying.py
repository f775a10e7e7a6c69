"""What instructions cost in a repository's latest month of sessions."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db.models import Count, OuterRef, Q, Subquery, Sum
from django.utils import timezone

from core.repos.models import Repository
from learnings.agents.cost.causes import CARRIED_TOKENS
from learnings.agents.models import Session
from learnings.agents.protocol import Agent
from learnings.recorder.patterns.search import within
from learnings.signs.costs import Month, Use

DAYS = 30


def latest_month(repositories: Collection[int]) -> dict[int, Month]:
    """By repository. It ends with the latest session, so that imported history gives a figure too."""
    priced = Session.objects.filter(carrying_usd__isnull=False)
    newest = priced.filter(repository=OuterRef("pk"), started_at__lte=timezone.now()).values("started_at")
    days = {}
    for pk, latest in Repository.objects.filter(pk__in=repositories).values_list("pk", Subquery(newest[:1])):
        if latest:
            until = timezone.localdate(latest, timezone.get_default_timezone())
            days[pk] = until - timedelta(days=DAYS - 1), until
    if not days:
        return {}
    months = Q(
        *(within(*span, "started_at") & Q(repository=pk) for pk, span in days.items()), _connector=Q.OR
    )
    groups = priced.filter(months).order_by().values_list("repository", "agent")
    uses: defaultdict[tuple[int, str], Use] = defaultdict(Use)
    for pk, agent, sessions, cost in groups.annotate(Count("pk"), Sum("carrying_usd")):
        uses[pk, agent] = Use(sessions, cost / CARRIED_TOKENS)
    return {pk: Month(*span, uses[pk, Agent.CLAUDE], uses[pk, Agent.CODEX]) for pk, span in days.items()}
