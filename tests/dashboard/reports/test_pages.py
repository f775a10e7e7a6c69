from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.jobs.sweeping import sweep
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from dashboard.rollups.hits import changed_patterns
from dashboard.rollups.models import Build, Change, Expense, ProjectProgress
from learnings.recorder.formats.schema import Failure
from learnings.recorder.patterns import curation
from learnings.recorder.records.recording import record_history
from learnings.recorder.records.storage import NewFailure
from learnings.signs.patterns import sign_from_pattern
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign
from tests.claudestep.files import operation, pull_request
from tests.support.jobs import run_jobs
from tests.support.sessions import import_session


def ago(**length):
    return timezone.now() - timedelta(**length)


def column(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_a_merge_carries_its_failed_attempts_and_rework_is_told_apart(work, report):
    work(
        pull_request(1, 1, "closed", [operation(1)]),
        pull_request(2, 1, "merged", [operation(2), operation(4, type="PRRefinement")]),
        pull_request(3, 2, "merged", [operation(8), operation(16, type="PRRefinement")]),
    )
    spend = report("spend")
    assert (spend["cost_usd"], spend["abandoned_usd"], spend["rework_usd"]) == (31, 1, 22)
    assert column(spend["outliers"], "number", "cost_usd", "attempts") == [(3, 24, 1), (2, 7, 2)]
    assert (spend["median_merge_usd"], spend["p90_merge_usd"]) == (Decimal("15.5"), 24)
    assert report("spend", since="2026-04-01", until="2026-05-01")["figures"]["cost_usd"]["previous"] == 31


def test_unknown_cost_is_never_zero(work, report, client_as):
    work(pull_request(1, 1, "merged"))
    assert report("spend")["figures"]["cost_usd"] == {
        "value": None,
        "previous": None,
        "without_cost": 1,
        "lower_bounds": 0,
    }
    page = client_as("viewer").get("/reports/spend/?until=2026-03-31").text
    assert "unknown" in page
    assert "$0.00" not in page


def test_a_run_known_to_both_counts_once_whichever_arrives_first(work, report, client_as):
    repository = work()
    import_session(repository, "same-run", 1, at="2026-03-20T09:00:00Z", headless=True, run_id="500")
    import_session(repository, "other-run", 2, headless=True, run_id="501")
    import_session(repository, "no-run", 4, at="2026-03-12T09:00:00Z", headless=True)
    import_session(repository, "at-a-desk", 8)
    assert report("spend")["sessions_usd"] == 15

    work(pull_request(1, operations=[operation(16, workflow_run_id=499)]))
    work(pull_request(1, operations=[operation(16, workflow_run_id=499), operation(32, workflow_run_id=500)]))
    spend = report("spend")
    assert (spend["operations_usd"], spend["sessions_usd"], spend["cost_usd"]) == (48, 10, 58)
    assert [row["cost_usd"] for row in spend["not_counted"]] == [4, 1]
    assert "apart from $5.00 in CI" in client_as("viewer").get("/?month=2026-03").text


def test_a_pull_request_that_moves_to_another_project_takes_its_figures_along(work, report):
    moving = pull_request(1, operations=[operation(2)])
    work(moving)
    work()
    work(moving, project="neat", tasks=[])
    assert column(report("spend")["by_project"], "name", "cost_usd") == [("neat", 2)]
    assert dict(ProjectProgress.objects.values_list("project__name", "open_pulls")) == {"tidy": 0, "neat": 1}


def test_a_pull_request_that_was_copied_before_it_was_removed_counts_once(work, report):
    moving = pull_request(1, operations=[operation(2, created_at="2026-03-20T09:00:00Z")])
    work(moving)
    work(moving, project="neat")
    work()
    assert column(report("spend")["by_project"], "name", "cost_usd") == [("neat", 2)]


def test_people_are_listed_by_name_and_never_by_cost(work, report):
    work(
        *(
            pull_request(n, n, "merged", [operation(n)], reviewer=f"reviewer-{x}")
            for n, x in ((1, "a"), (2, "b"))
        )
    )
    assert [row["name"] for row in report("spend")["by_reviewer"]] == ["reviewer-a", "reviewer-b"]


def test_the_worker_follows_an_import_and_a_new_time_zone(work, settings):
    import_session(work(), "late", 1, at="2026-03-02T23:30:00Z")
    for zone, day in (("UTC", 2), ("Asia/Tokyo", 3)):
        settings.TIME_ZONE = zone
        for _ in range(2):  # Sessions are dated again in between.
            sweep()
            run_jobs()
        assert (Expense.objects.get().day.day, Change.objects.count()) == (day, 0)


def test_delivery_compares_models_and_burns_up(work, report):
    def finished(number, task, state, model, cost, day):
        times = {
            "created_at": f"2026-03-{day:02}T09:00:00Z",
            f"{state}_at": f"2026-03-{day:02}T{9 + number}:00:00Z",
        }
        return pull_request(
            number, task, state, [operation(cost, model=model), operation(0.5, model="haiku")], **times
        )

    work(
        finished(1, 1, "closed", "sonnet", 1, 2),
        finished(2, 1, "merged", "opus", 4, 3),
        finished(4, 2, "merged", "sonnet", 1, 20),
        tasks=["One", "Two", "Three", "Four"],
    )
    delivery = report("delivery")
    assert (delivery["merge_rate"], delivery["attempts_per_task"]) == (Decimal("0.6667"), Decimal("1.5"))
    assert delivery["median_seconds_to_merge"] == 3 * 3600
    assert column(delivery["by_model"], "name", "merge_rate", "median_merge_usd", "cost_sample") == [
        ("opus", 1, 6, 1),
        ("sonnet", 0.5, 1.5, 1),
    ]
    assert column(delivery["by_project"], "completed", "total") == [(2, 4)]
    assert [row["completed"] for row in report("delivery", until="2026-03-04")["burn_up"]] == [0, 0, 1, 1]


def test_attention_finds_what_is_stuck(work, report):
    opened = {1: ago(days=7, minutes=1), 2: ago(days=6, hours=23), 9: ago(days=1)}
    pulls = [pull_request(task, task, created_at=moment.isoformat()) for task, moment in opened.items()]
    work(*pulls, configuration="reviewers:\n  - username: Reviewer-A\n    maxOpenPRs: 2\n")
    work(pull_request(20, 1, "merged"), project="idle")
    Repository.objects.update(sync_error="The remote hung up.", failing_since=ago(hours=1))
    found = report("attention")
    assert (column(found["stale"], "days_open"), column(found["orphans"], "name")) == ([(7,)], [("#9",)])
    assert column(found["idle_projects"], "project", "tasks_left") == [("idle", 1)]
    assert column(found["over_capacity"], "reviewer", "open", "capacity") == [("reviewer-a", 3, 2)]
    assert column(found["failing_syncs"], "repository", "error") == [("app", "The remote hung up.")]
    assert column(found["reviewers"], "open", "stale", "merged") == [(3, 1, 1)]


def failures(repository, error, *sessions, days_ago=10):
    failure = Failure.model_validate({"type": "test", "context": {"error": error}})
    reports = [NewFailure(failure, ago(days=days_ago), session) for session in sessions]
    return record_history(repository, reports, by=COMMAND_LINE)[0].pattern


def test_a_session_hits_a_pattern_once_also_after_a_merge(work, report):
    repository = work()
    first = failures(repository, "sh: 1: vite: not found", "a", "a", "b", "")
    failures(repository, "sh: 1: vite: not found", "a", days_ago=2)
    second = failures(repository, "Error: listen EADDRINUSE", "b", "c", "d")
    assert column(report("learning", days=30)["patterns"], "sessions", "occurrences") == [(3, 3), (2, 5)]

    curation.merge(first, [second], by=COMMAND_LINE)
    Build.objects.update(patterns_checked_at=ago(minutes=2))
    sweep()
    run_jobs()
    assert not changed_patterns().exists()
    assert column(report("learning", days=30)["patterns"], "sessions", "occurrences") == [(4, 8)]


def test_learning_measures_the_queue_and_the_way_to_an_applied_sign(work, report, reviewer):
    repository = work()
    applied = sign_from_pattern(
        failures(repository, "vite: not found", "a"), by=reviewer, solution="Run npm ci."
    )
    decisions.approve(applied, by=reviewer)
    publish_now(repository, by=reviewer)
    rejected, *waiting = (
        add_sign(repository, by=reviewer, title=title, problem="p", solution="s", confidence="low")
        for title in "ABC"
    )
    decisions.reject(rejected, by=reviewer)
    for sign, days in zip(waiting, (2, 40), strict=True):
        repository.signs.filter(pk=sign.pk).update(created_at=ago(days=days))

    learning = report("learning", days=30)
    assert column(learning["by_confidence"], "name", "approval_rate") == [
        ("high", None),
        ("medium", 1),
        ("low", 0),
    ]
    assert [row["signs"] for row in learning["queue_age"]] == [0, 1, 0, 1, 0]
    keys = ("median_wait_seconds", "longest_wait_seconds", "median_seconds_to_sign")
    assert [round(learning[key] / 86400) for key in keys] == [21, 40, 10]
