"""A round of drafts, whatever their source."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from learnings.signs.drafts import Draft, submit_drafts


def submit(repository, count):
    values = {"title": "Use uv", "problem": "No pip.", "solution": "Run uv.", "target": "CLAUDE.md"}
    drafts = [Draft(f"{n}", values | {"confidence": "high"}, 2, 2, {}, {}, "test") for n in range(count)]
    with CaptureQueriesContext(connection) as queries:
        submit_drafts(repository, "test", drafts, confidence_min="low", by=COMMAND_LINE)
    return len(queries)


def test_drafts_of_one_round_with_the_same_title_get_different_ids(db):
    repository = Repository.objects.create(name="app", url="https://example.com/team/app.git")
    submit(repository, 3)
    assert len(set(repository.signs.values_list("ref", flat=True))) == 3


def test_drafting_the_same_again_asks_nothing_for_each_draft(db):
    repository = Repository.objects.create(name="app", url="https://example.com/team/app.git")
    submit(repository, 1)
    for_one = submit(repository, 1)
    submit(repository, 5)
    assert submit(repository, 5) == for_one
