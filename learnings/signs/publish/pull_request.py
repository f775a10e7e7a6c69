"""Lists the signs in Signbook's pull request, and returns them to review if it ends without them."""

from django.conf import settings
from django.db.models import QuerySet

from core.accounts.actors import SIGNBOOK
from core.accounts.audit import audit
from core.repos.models import Repository
from core.repos.publishers import AwaitingMerge, ListedDecision, PullRequestEnd
from core.text.wording import count
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.models import EVIDENCE_KEYS, Backlog, Sign, Status
from learnings.signs.publish.changes import SignChange, change_due, summarise
from learnings.signs.review.status import take_back


def awaiting_merge(repository: Repository) -> AwaitingMerge:
    published = repository.signs.outstanding().filter(is_delivered=True).select_related("replaces")
    changes = sorted(map(change_due, published), key=lambda change: change.verb != "apply")
    summary = summarise(changes, with_repair=_published_repair(repository).exists())
    return AwaitingMerge(summary, [_item(change) for change in changes])


def pull_request_ended(repository: Repository, end: PullRequestEnd) -> None:
    """Takes back the decisions that the pull request did not merge. A sync has read those that it did."""
    Backlog.lock(repository)
    note = f"Pull request #{end.number} was {'merged without it' if end.merged else 'closed'}."
    if _published_repair(repository).update(repair_requested=False, repair_delivery=None):
        audit(SIGNBOOK, "backlog repair dropped", BACKLOG_PATH, repository=repository, note=note)
    outstanding = repository.signs.outstanding().values("pk")
    for sign in repository.signs.filter(pk__in=outstanding).select_for_update():
        if sign.is_delivered and sign.decided_by and sign.status in (Status.APPROVED, Status.RETIRED):
            take_back(sign, by=SIGNBOOK, note=note)
        # A rejection stands, and goes with the next pull request.
        sign.delivery, sign.is_delivered = None, False
        sign.save()


def _published_repair(repository: Repository) -> QuerySet[Backlog]:
    return Backlog.objects.filter(repository=repository, repair_requested=True, repair_delivery__isnull=False)


def _item(change: SignChange) -> ListedDecision:
    sign = change.sign
    facts = {
        "File": sign.path if change.applies else sign.found_in,
        "Reviewer": sign.decided_by,
        "Replaces": change.retired.title if change.retired and change.applies else "",
    }
    quotes = {"Reason": sign.reason}
    if change.applies:
        seen = count(sign.evidence, "time") if sign.evidence else ""
        facts["Warning"] = sign.target_warning
        facts |= {"Confidence": sign.confidence, "Seen": seen, "Origin": sign.origin}
        quotes = {"Problem": sign.problem, "Solution": sign.solution, "Evidence": _evidence(sign)}
        quotes |= {"Old text": sign.old_text, "New text": sign.new_text}
    url = settings.PUBLIC_URL + sign.get_absolute_url() if settings.PUBLIC_URL else ""
    return ListedDecision(change.verb.capitalize(), str(sign), facts, quotes, url)


def _evidence(sign: Sign) -> str:
    return "\n".join(f"{key}: {sign.source[key]}" for key in EVIDENCE_KEYS if sign.source.get(key))
