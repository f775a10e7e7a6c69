"""An open cascade's running counts, which let a failure join it without reading its other records.

Whatever else changes its records calls `forget_counts`, and the next failure counts them afresh.
"""

from django.db.models import QuerySet

from core.inserting import update
from learnings.recorder.cascades.runs import CascadeRun
from learnings.recorder.models import Cascade


def count_in_run(cascade: Cascade, run: CascadeRun) -> int:
    """How many of the run's failures the cascade holds. It brings the counts up to date, unsaved."""
    if cascade.size is None or cascade.counted_scope != str(run.scope):
        cascade.in_run = run.failures.filter(cascade=cascade).count()
    elif run.since and cascade.counted_since:
        # The window slides, and backwards too: failures may arrive out of order.
        earlier, later = sorted([cascade.counted_since, run.since])
        passed = run.of_any_age.filter(cascade=cascade, created_at__gte=earlier, created_at__lt=later).count()
        cascade.in_run += passed if run.since == earlier else -passed
    cascade.counted_scope, cascade.counted_since = str(run.scope), run.since
    return cascade.in_run


def add_failures(cascade: Cascade, run: CascadeRun) -> None:
    """Gives it the run's failures that have no cascade. Call `count_in_run` first, unless it is new."""
    added = run.failures.filter(cascade=None).update(cascade=cascade)
    cascade.size = cascade.records.count() if cascade.size is None else cascade.size + added
    cascade.in_run += added
    update([cascade], ["size", "in_run", "counted_scope", "counted_since"])


def forget_counts(cascades: QuerySet[Cascade]) -> None:
    cascades.exclude(size=None).update(size=None)
