from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from core.repos.github.models import Link, ListedPullRequest
from core.repos.sync.services import sync_now
from dashboard.maintenance.upgrade import migrate
from tests.support.sessions import import_session


def test_a_pull_request_is_followed_from_opening_to_merge(github, pick, report):
    app = github.create("acme/app", {"README.md": "App"})
    repository = pick(app)
    import_session(repository, "s", 3, at=github.clock, branch="fix")
    assert report("changes", days=40)["untied_share"] == 1

    number = app.open_pull("fix", "Fix it", author="reviewer-a")
    app.open_pull("fix", fork=True)
    sync_now(repository)
    assert report("changes", days=40)["open_usd"] == 3

    app.merge(number)
    sync_now(repository)
    (merged,) = report("changes", days=40)["merged"]
    assert merged["name"] == "#1 Fix it"
    assert merged["cost_usd"] == 3
    assert merged["url"] == f"{github.url}/acme/app/pull/1"


def test_a_long_list_is_read_once_across_rate_limits_and_the_report_says_so(github, pick, report):
    app = github.create("acme/app", {"README.md": "App"})
    repository = pick(app)
    import_session(repository, "s", 1)
    for number in range(9):
        app.open_pull(f"branch-{number}")
    asked = len(github.calls("GET", "/pulls"))
    github.page_size, github.remaining = 2, 2
    sync_now(repository)
    assert report("changes")["not_read"] == [{"repository": "app", "reason": "not all read from GitHub yet"}]

    github.remaining = 100
    Link.objects.update(paused_until=timezone.now())
    repository.refresh_from_db()
    sync_now(repository)
    assert ListedPullRequest.objects.count() == 9
    assert report("changes")["not_read"] == []
    # Five pages, the one that was refused, and the free question whether the first has changed.
    assert len(github.calls("GET", "/pulls")) - asked == 7


def test_an_upgrade_reads_the_pull_requests_that_were_passed_over(transactional_db, github, pick):
    app = github.create("acme/app", {"README.md": "App"})
    app.open_pull("fix")
    repository = pick(app)
    MigrationRecorder(connection).record_unapplied("github", "0003_read_pull_requests_again")
    ListedPullRequest.objects.all().delete()
    migrate()
    sync_now(repository)
    assert ListedPullRequest.objects.get().branch == "fix"
