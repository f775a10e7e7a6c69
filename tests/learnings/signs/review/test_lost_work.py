"""What a reviewer did survives colleagues, pushes and second thoughts."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection, transaction
from django.utils import timezone

from core.errors import OutOfDate, Refused
from learnings.recorder.models import Pattern
from learnings.signs import patterns
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.models import Backlog
from learnings.signs.review import adding, decisions
from tests.learnings.signs.backlogs import backlog, entry
from tests.support.repeating import built_once


@pytest.mark.parametrize("status", ["rejected", "applied", "duplicate"])
def test_history_keeps_an_edit_that_a_push_overwrites(team, status, api_as, client_as):
    decisions.edit(team["one"], {"solution": "My careful words."}, by=team.reviewer)
    team.push(backlog(entry("one", status=status, solution="Theirs."), entry("two")))

    newest, *_, oldest = api_as("viewer").get("/repos/app/signs/one").json()["history"]
    assert oldest["changes"] == {"solution": {"before": "Solution of one.", "after": "My careful words."}}
    assert newest["changes"] == {"solution": {"before": "My careful words.", "after": "Theirs."}}
    assert "overwrote an edit made here" in newest["note"]
    assert "My careful words." in client_as("viewer").get(team["one"].get_absolute_url()).text


def test_history_keeps_the_side_that_lost_a_conflict(team):
    decisions.edit(team["one"], {"title": "Ours"}, by=team.reviewer)
    team.rewrite(BACKLOG_PATH, "Title of one", "Theirs")
    decisions.settle(team["one"], {"title": "theirs"}, by=team.reviewer)
    assert team["one"].decisions.first().changes == {"title": {"before": "Ours", "after": "Theirs"}}


@pytest.mark.parametrize(
    "pushed",
    [{"title": "Retitled"}, {"title": "Retitled", "problem": "Reworded."}, {"id": "given-an-id"}],
    ids=["title", "title and problem", "id"],
)
def test_an_edit_follows_an_entry_that_has_no_id(team_with, pushed):
    team = team_with(entry("x", id=None), entry("y", id=None))
    decisions.edit(team["title-of-x"], {"solution": "Mine."}, by=team.reviewer)
    team.push(backlog(entry("x", **{"id": None} | pushed), entry("y", id=None)))

    team.apply("title-of-x")

    assert team.statuses() == {"title-of-x": "applied", "title-of-y": "pending"}
    assert f"### {pushed.get('title', 'Title of x')}\n" in team.remote.read("CLAUDE.md")
    assert "Mine." in team.remote.read("CLAUDE.md")
    assert "Mine." in team.remote.read(BACKLOG_PATH)
    assert team["title-of-x"].gone_at is None


def test_entries_with_no_id_and_one_title_each_keep_their_own_edit(team_with):
    first, second = (entry(name, id=None, title="Same") for name in "xy")
    team = team_with(first, second)
    decisions.edit(team["same-2"], {"confidence": "high"}, by=team.reviewer)
    team.push(backlog(second))
    assert team["same"].gone_at is not None
    assert team["same-2"].gone_at is None
    team.apply()
    assert "high" in team.remote.read(BACKLOG_PATH)


def test_an_unrelated_entry_does_not_take_over_a_removed_one(team_with):
    team = team_with(entry("x", id=None, problem=None), entry("one"))
    team.push(backlog(entry("z", id=None, problem=None), entry("one", solution="Solution of x.")))
    assert team["title-of-x"].gone_at is not None
    assert team["title-of-z"].solution == "Solution of z."


def replace(team, title, **more):
    return adding.replace_sign(team["one"], {"title": title}, by=team.reviewer, **more)


def test_a_sign_gets_one_replacement_at_a_time(team):
    seen = team["one"].revision
    team.apply("one")
    with pytest.raises(OutOfDate):
        replace(team, "Stale", seen=seen)
    first = replace(team, "First")
    with pytest.raises(Refused, match="has proposed first to replace one"):
        replace(team, "Second")

    decisions.reject(first, by=team.reviewer)
    decisions.approve(replace(team, "Second"), by=team.reviewer)
    decisions.undo(first, by=team.reviewer)

    with pytest.raises(Refused, match="second replaces the same sign"):
        team.approve("first")


def test_of_two_approved_replacements_only_the_first_is_written(team):
    team.apply("one")
    decisions.reject(replace(team, "First"), by=team.reviewer)
    replace(team, "Second")
    # As the previous release let two reviewers leave them.
    team["one"].replacements.update(status="approved", decided_by="somebody")

    assert "first replaces the same sign" in team.apply().held_back[0]
    assert "first replaces the same sign" in team.apply().held_back[0]
    assert "### First" in team.remote.read("CLAUDE.md")
    assert "### Second" not in team.remote.read("CLAUDE.md")


@pytest.fixture
@built_once
def linked(team_with):
    """Signs a, b and c, each with a pattern of that name and evidence of 1, 2 and 4."""
    team = team_with(*(entry(name, source={"instances": 2**n}) for n, name in enumerate("abc")))
    seen = dict.fromkeys(("first_seen", "last_seen"), timezone.now())
    for name in "abc":
        team[name].patterns.add(Pattern.objects.create(repository=team.repository, name=name, **seen))
    return team


def patterns_of(sign):
    return "".join(sorted(sign.patterns.values_list("name", flat=True)))


def merge(team, duplicate, into):
    decisions.merge(team[duplicate], team[into], by=team.reviewer)


def test_undoing_a_merge_takes_back_only_the_links_that_it_gave(linked):
    linked["b"].patterns.add(*linked["a"].patterns.all(), *linked["c"].patterns.all())
    merge(linked, "b", "a")
    merge(linked, "c", "a")
    assert patterns_of(linked["a"]) == "abc"

    decisions.undo(linked["b"], by=linked.reviewer)
    assert patterns_of(linked["a"]) == "ac"
    decisions.undo(linked["c"], by=linked.reviewer)
    assert patterns_of(linked["a"]) == "a"
    assert patterns_of(linked["b"]) == "abc"


def test_undoing_a_merge_reaches_a_sign_that_was_merged_onwards(linked):
    merge(linked, "c", "b")
    merge(linked, "b", "a")
    with pytest.raises(Refused, match="both would be rejected"):
        merge(linked, "a", "c")

    decisions.undo(linked["c"], by=linked.reviewer)

    assert patterns_of(linked["a"]) == "ab"
    assert linked["a"].evidence == 3


def test_a_link_that_a_reviewer_confirmed_outlasts_the_merge(linked):
    merge(linked, "b", "a")
    patterns.link(linked["a"], Pattern.objects.get(name="b"), by=linked.reviewer)
    decisions.undo(linked["b"], by=linked.reviewer)
    assert patterns_of(linked["a"]) == "ab"


@pytest.mark.parametrize(("source", "target", "left"), [("b", "c", "a"), ("a", "b", "b"), ("b", "a", "a")])
def test_a_merge_is_undone_after_its_patterns_were_merged(linked, source, target, left):
    merge(linked, "b", "a")
    patterns.move_links([Pattern.objects.get(name=source)], Pattern.objects.get(name=target))
    decisions.undo(linked["b"], by=linked.reviewer)
    assert patterns_of(linked["a"]) == left


def test_reverting_a_merge_in_the_backlog_undoes_it(linked):
    before = linked.remote.read(BACKLOG_PATH)
    merge(linked, "b", "a")
    linked.apply()
    linked.push({BACKLOG_PATH: before})
    assert patterns_of(linked["a"]) == "a"
    assert linked["a"].evidence == 1


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one lock for everything.")
def test_an_edit_waits_for_a_sync_without_holding_its_sign(transactional_db, team):
    sign, wants_backlog = team["one"], Event()

    def notice_lock(execute, sql, *arguments):
        if Backlog._meta.db_table in sql and "FOR UPDATE" in sql:
            wants_backlog.set()
        return execute(sql, *arguments)

    def edit():
        try:
            with connection.execute_wrapper(notice_lock):
                decisions.edit(sign, {"solution": "Mine."}, by=team.reviewer)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            Backlog.lock(team.repository)
            editing = pool.submit(edit)
            assert wants_backlog.wait(60)
            assert len(team.repository.signs.select_for_update(nowait=True)) == 2
        editing.result()
    assert team["one"].solution == "Mine."
