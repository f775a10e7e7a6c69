"""Worth doing: a short list of things to act on, each drawn from the data and offered only to who can act."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from django.db.models import Count, Exists, Max, OuterRef, Q, Sum
from django.urls import reverse
from django.utils.text import capfirst

from core.accounts.actors import SIGNBOOK
from core.alerts.channels import failing_channels
from core.repos.queries import health_of, with_problem_count
from core.text.wording import count, dollars, duration, shortened
from dashboard.reports.base import Unit, ratio
from dashboard.reports.filters import Scope, path_of
from learnings.agents.admin import SessionAdmin
from learnings.agents.explain.sessions import long_sessions
from learnings.agents.guards.counts import open_suggestions
from learnings.agents.sessions.coverage import QUIET_AFTER, gap
from learnings.recorder.queries import cascades_in
from learnings.signs.costs import Losses, losses_of
from learnings.signs.models import CORRECTION_FIELDS, PRESENT, Confidence, Sign, SignQuerySet, Status

MOST_OF_A_KIND = 3
MOST_WEIGHED = 50
"""Only this many of the best evidenced signs have their cost added up."""
SHOWN_FIELDS = (
    "repository",
    "ref",
    "title",
    "path",
    "evidence",
    "grounds",
    "said_by",
    "said_in",
    *CORRECTION_FIELDS,
)
LONGEST_CAUSE = 200


@dataclass(frozen=True)
class Item:
    kind: str
    title: str
    evidence: str
    action: str
    """The words on the button that leads to `url`."""
    url: str
    amount_usd: Decimal | None = None
    amount_is: str = ""
    """What the amount measures. Amounts are estimates, and may overlap, so they are never added up."""
    repository: str = ""


def worth_doing(scope: Scope, contents: set[str]) -> list[Item]:
    """The largest amount first. Items with none follow, what is broken before the rest.

    `contents`, from `dashboard.contents`, spares the queries that could find nothing.
    """
    is_for_reviewers = scope.by is None or scope.by.can_review
    sources: dict[Callable[[Scope], Iterator[Item]], bool] = {
        _failing_repositories: scope.sees_all,
        _failing_channels: scope.sees_all,
        _cascades: is_for_reviewers and "cascades" in contents,
        partial(_signs, has_guards="guards" in contents): is_for_reviewers and "signs" in contents,
        _long_sessions: "sessions" in contents,
        _quiet_people: scope.sees_all and "sessions" in contents,
    }
    items = [item for source, applies in sources.items() if applies for item in source(scope)]
    return sorted(items, key=lambda item: -(item.amount_usd or 0))


def sessions_link(scope: Scope, **narrowing: str) -> str:
    """The list of the sessions that started in the period."""
    days = {"started_at__date__gte": scope.period.since, "started_at__date__lte": scope.period.until}
    by_cost = {"o": SessionAdmin.list_display.index("cost")}
    return reverse("admin:agents_session_changelist", query=narrowing | days | scope.repo_query | by_cost)


def _failing_repositories(scope: Scope) -> Iterator[Item]:
    suspects = with_problem_count(scope.repositories.exclude(sync_error="", write_error=""))
    for repository in suspects[:MOST_OF_A_KIND]:
        if (health := health_of(repository)).cause:
            title = f"Mend the {'sync' if repository.sync_error else 'writing'} of {repository}"
            cause = shortened(health.cause, LONGEST_CAUSE)
            yield Item("repository", title, cause, "Mend", repository.get_absolute_url())


def _failing_channels(scope: Scope) -> Iterator[Item]:
    for channel in failing_channels(by=SIGNBOOK)[:MOST_OF_A_KIND]:
        # The cause can name recipients, which a digest's readers may not see.
        cause = shortened(channel.last_error, LONGEST_CAUSE) if scope.by else ""
        evidence = f"Its last alert did not arrive. {cause}".strip()
        yield Item(
            "channel", f"Mend the alert channel {channel}", evidence, "Mend", channel.get_absolute_url()
        )


def _cascades(scope: Scope) -> Iterator[Item]:
    cascades = cascades_in(scope.repositories, protocol_error=False).filter(cleared_at=None)
    if latest := cascades.first():
        size, error = cascades.count(), shortened(latest.pattern.title, LONGEST_CAUSE)
        query = {"state": "open"} | scope.repo_query
        yield Item(
            "cascade",
            f"Resolve {count(size, 'open cascade')}",
            f"The latest began on {Unit.MOMENT.show(latest.opened_at)}, and nobody has fixed it: {error}",
            "Diagnose",
            latest.get_absolute_url() if size == 1 else reverse("recorder:cascades", query=query),
        )


def _signs(scope: Scope, *, has_guards: bool) -> Iterator[Item]:
    """The drafts, corrections and suggested guards whose mistakes have cost most, in all sessions."""
    waiting = list(_approvable(scope).best_evidenced_first().only(*SHOWN_FIELDS)[:MOST_WEIGHED])
    is_reviewed = Exists(Sign.objects.reviewed().filter(pk=OuterRef("sign")))
    suggested = open_suggestions(scope.names).filter(is_reviewed)[:MOST_WEIGHED] if has_guards else []
    guards = {suggestion.sign: suggestion for suggestion in suggested}
    losses = defaultdict(Losses, losses_of([sign.pk for sign in (*waiting, *guards)]))

    def dearest(signs: Iterable[Sign], most: int) -> list[Sign]:
        return sorted(signs, key=lambda sign: -(losses[sign.pk].cost_usd or 0))[:most]

    def item(kind: str, sign: Sign, title: str, evidence: str, action: str) -> Item:
        lost, where = losses[sign.pk], scope.names[sign.repository_id]
        time = f"and {duration(lost.seconds)} " if lost.seconds else ""
        amount_is = "" if lost.cost_usd is None else f"{time}lost so far"
        return Item(kind, title, evidence, action, sign.get_absolute_url(), lost.cost_usd, amount_is, where)

    for sign in dearest((one for one in waiting if not one.is_correction), 3):
        yield item("draft", sign, f"Approve “{sign}”", _seen(sign), "Review")
    for sign in dearest((one for one in waiting if one.is_correction), 2):
        yield item("correction", sign, f"Correct {sign.path}: “{sign}”", _seen(sign), "Correct")
    for sign in dearest(guards, 2):
        yield item("guard", sign, f"Guard “{sign}” at `{guards[sign]}`", guards[sign].evidence, "Guard")


def _approvable(scope: Scope) -> SignQuerySet:
    """The pending signs that have evidence, and that this member may approve."""
    is_grounded = (Q(evidence__gt=1) & ~Q(confidence=Confidence.LOW)) | ~Q(old_text="")
    signs = Sign.objects.filter(PRESENT, is_grounded, repository__in=scope.names, status=Status.PENDING)
    own = Q(repository__forbid_self_approval=True, added_by=scope.by.name) if scope.by else Q()
    return signs.filter(~own, conflicts={}, misfit="")


def _seen(sign: Sign) -> str:
    if not sign.last_seen:
        if not (sign.said or sign.evidence):
            return "It waits for review."
        return capfirst(sign.said or f"seen {count(sign.evidence, 'time')}") + "."
    grounds = sign.grounds
    last = Unit.DAY.show(sign.last_seen)
    seen = (
        f"{count(grounds['failures'], 'failure')} in {count(sign.sessions, 'session')}, the last on {last}."
    )
    if (rule := grounds.get("rule")) and not sign.is_correction:
        verdict = "leads agents into it" if rule["causes_it"] else "says so already, and is not followed"
        seen += f" {rule['path']} line {rule['line']} {verdict}."
    return seen


def _long_sessions(scope: Scope) -> Iterator[Item]:
    sessions = long_sessions(scope.names, scope.period.since, scope.period.until)
    totals = sessions.aggregate(Count("pk"), Sum("cost_usd"), Sum("length_usd"), Max("calls"))
    size, cost, length, calls = totals.values()
    if length:
        they, longest = ("It", "It") if size == 1 else ("They", "The longest")
        yield Item(
            "sessions",
            f"Look at {count(size, 'long session')}",
            f"{they} cost {dollars(cost)}, and {Unit.SHARE.show(ratio(length, cost))} of that went on "
            f"reading the same context again. {longest} made {count(calls, 'call')}.",
            "Look",
            sessions_link(scope, long="yes"),
            length,
            "on old context in this period",
        )


def _quiet_people(scope: Scope) -> Iterator[Item]:
    """It names nobody, as it goes to channels too. Coverage does, for admins."""
    if found := gap():
        title = f"Ask {count(found.missing, 'person', 'people')} to report their sessions"
        evidence = (
            f"Nothing has come from them in {QUIET_AFTER.days} days. Coverage says who, and since when."
        )
        yield Item("people", title, evidence, "See who", path_of("coverage"))
