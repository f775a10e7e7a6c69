"""Gives each expense of a session its tie. One that spans a merge is cut in two there."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import F

from claudestep.models import PullRequest
from core.batching import KEYS_PER_QUERY, batched
from core.money import PLACES
from core.repos.github.models import ListedPullRequest
from core.repos.models import Repository
from dashboard.rollups.models import SpendPart, Tie
from dashboard.rollups.periods import Period
from dashboard.ties.rules import PullRequests, SessionFacts, Tied
from learnings.agents.cost.causes import CAUSE_COLUMNS, shares
from learnings.agents.cost.prices import USUAL_PROPORTIONS
from learnings.agents.models import TOKEN_KINDS, Charge, Message, moment

Row = dict[str, Any]
Stretch = tuple[datetime, Tied]
"""The last moment of a stretch of time, and the tie that holds during it."""

SESSION_COLUMNS = ("pull_request_stated", "started_at", "ended_at", "dated")
OF_SESSION = {name: F(f"session__{name}") for name in SESSION_COLUMNS} | {"last_branch": F("session__branch")}
"""What a row needs of its session, besides `pull_request`."""
WEIGHT = sum(F(kind) * int(getattr(USUAL_PROPORTIONS, kind) * 100) for kind in TOKEN_KINDS) + F(
    "cache_write_1h"
) * int((USUAL_PROPORTIONS.cache_write_1h - USUAL_PROPORTIONS.cache_write) * 100)
"""In proportion to a message's price, among those of one model."""


def with_ties(repository_id: int, expenses: Sequence[Row]) -> Iterator[Row]:
    """Yields the expenses of sessions, with `tie` and `listed_pull_id` on those that count."""
    counted = [row for row in expenses if row["part"] == SpendPart.SESSIONS]
    yield from (row for row in expenses if row["part"] != SpendPart.SESSIONS)
    yield from (row | {"tie": Tie.PROJECT} for row in counted if row.get("pull_id"))
    if not (rows := [row for row in counted if not row.get("pull_id")]):
        return
    listed = _listed(repository_id, rows)
    pulls = PullRequests(listed, Repository.objects.get(pk=repository_id).default_branch)
    of_projects, branches = _of_projects(repository_id, listed), _branches_of_stating_sessions(rows)
    timelines = [(row, _stretches(row, pulls, branches[row["session_id"]])) for row in rows]
    messages = _messages({row["session_id"] for row, stretches in timelines if len(stretches) > 1})
    for row, stretches in timelines:
        weights = _weights(row, stretches, messages[row["session_id"]])
        for (tie, pull), part in zip(weights, _cut(row, list(weights.values())), strict=True):
            if pull and pull.number in of_projects:
                yield part | {"tie": Tie.PROJECT}
            else:
                yield part | {"tie": tie, "listed_pull_id": pull and pull.pk}


def _listed(repository_id: int, rows: Sequence[Row]) -> list[ListedPullRequest]:
    """Returns the pull requests that have one of the rows' branches or numbers."""
    own = ListedPullRequest.objects.filter(repository=repository_id).defer("title")
    return [
        pull
        for lookup, column in (("branch__in", "branch"), ("number__in", "pull_request"))
        for batch in batched({row[column] for row in rows} - {None}, KEYS_PER_QUERY)
        for pull in own.filter(**{lookup: batch})
    ]


def _of_projects(repository_id: int, listed: Sequence[ListedPullRequest]) -> set[int]:
    """Returns the numbers of those that are ClaudeStep's. Their cost is reported with their projects."""
    own = PullRequest.objects.filter(project__repository=repository_id).order_by()
    batches = batched({pull.number for pull in listed}, KEYS_PER_QUERY)
    return {n for batch in batches for n in own.filter(number__in=batch).values_list("number", flat=True)}


def _branches_of_stating_sessions(rows: Sequence[Row]) -> dict[int, set[str]]:
    branches: dict[int, set[str]] = defaultdict(set)
    for batch in batched({row["session_id"] for row in rows if row["pull_request_stated"]}, KEYS_PER_QUERY):
        for session, branch in Charge.objects.filter(session__in=batch).values_list("session", "branch"):
            branches[session].add(branch)
    return branches


def _stretches(row: Row, pulls: PullRequests, branches: Collection[str]) -> list[Stretch]:
    """Cuts the session's time on the row's day wherever its branch passes to another pull request."""
    session = SessionFacts(
        row["pull_request"], row["pull_request_stated"], row["last_branch"], branches, row["dated"]
    )
    candidates = pulls.candidates(row["branch"], session)
    if not candidates.pulls:
        return [(row["ended_at"], Tied(candidates.otherwise))]
    first, last = Period(row["day"], row["day"]).moments
    start, end = (min(max(row[name], first), last) for name in ("started_at", "ended_at"))
    ends = [*sorted(point for point in candidates.turning_points if start <= point < end), end]
    # Asked just before each end, since a pull request that is opened at that moment belongs to what follows.
    stretches = [(until, candidates.at(max(until - timedelta.resolution, start))) for until in ends]
    return stretches if len({tied for _, tied in stretches}) > 1 else stretches[-1:]


def _messages(sessions: Collection[int]) -> dict[int, list[Any]]:
    messages: dict[int, list[Any]] = defaultdict(list)
    for batch in batched(sessions, KEYS_PER_QUERY):
        dated = Message.objects.filter(session__in=batch, at__isnull=False).annotate(weight=WEIGHT)
        for message in dated.values_list("session", "at", "model", "branch", "weight", named=True):
            messages[message.session].append(message)
    return messages


def _weights(row: Row, stretches: Sequence[Stretch], messages: Sequence[Any]) -> dict[Tied, int]:
    """Returns how much of the row's work was done under each tie."""
    weights: dict[Tied, int] = defaultdict(int)
    if len(stretches) > 1:
        first, last = (edge.timestamp() for edge in Period(row["day"], row["day"]).moments)
        nearby = [
            one
            for one in messages
            if first <= one.at <= last and (one.branch or row["last_branch"]) == row["branch"]
        ]
        ends = [until for until, _ in stretches[:-1]]
        # A model that has no message, such as the one that writes titles, follows the others.
        for message in [one for one in nearby if one.model == row["model"]] or nearby:
            weights[stretches[bisect_left(ends, moment(message.at))][1]] += message.weight
    return weights or {stretches[0][1]: 1}


def _cut(row: Row, weights: Sequence[int]) -> list[Row]:
    """Returns the row in parts, whose tokens and amounts add up to its own exactly."""

    def in_shares(amount: Decimal) -> list[Decimal]:
        return [Decimal(part).scaleb(-PLACES) for part in shares(int(amount.scaleb(PLACES)), weights)]

    if len(weights) == 1:
        return [row]
    columns: dict[str, Sequence[Any]] = {
        f"tokens_{kind}": shares(row[f"tokens_{kind}"], weights) for kind in TOKEN_KINDS
    }
    if row["cost_usd"] is not None:
        # Cause by cause, so that rounding cannot leave a part's causes above its cost.
        causes = {name: row[name] for name in CAUSE_COLUMNS.values() if row.get(name)}
        of_causes = {name: in_shares(amount) for name, amount in causes.items()}
        rest = in_shares(row["cost_usd"] - sum(causes.values()))
        columns |= of_causes | {"cost_usd": list(map(sum, zip(rest, *of_causes.values(), strict=True)))}
    return [row | dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
