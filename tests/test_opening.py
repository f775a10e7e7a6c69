"""An admin opens every page and route of the demo."""

import re
from collections import Counter

import pytest
from django.db import connection

from dashboard.reports.catalogue import REPORTS
from tests.support.probing import text_of
from tests.support.walking import HIDDEN, VISIBLE, caller, demo_site, nothing_written, reachable, urls

MOST_REPEATS = 2
"""Fewer than the rows in the demo's lists."""
MOST_QUERIES = 40
FROM_ANOTHER_HOST = re.compile(r"""<(?:script|link|img)[^>]*(?:src|href)=["']?(?:https?:)?//""")


@pytest.fixture(scope="module", autouse=True)
def _demo(load_demo, django_db_blocker):
    with demo_site(load_demo, django_db_blocker):
        yield


def opened(client, url):
    """The reply's status and text, and how often each SQL statement ran."""
    statements = Counter()

    def note(execute, sql, *rest):
        statements[sql] += 1
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        response = client.get(url)
        return response.status_code, text_of(response), statements


@pytest.mark.parametrize("kind", ["member", "token"])
def test_each_url_opens_by_itself_changes_nothing_and_repeats_no_query(db, client_as, kind):
    client, wasteful = caller(kind, "admin", client_as), {}
    reports = [f"/reports/{name}/" for name in REPORTS]
    for url in reachable(kind, dict.fromkeys([*urls(VISIBLE), *urls(HIDDEN), *reports])):
        with nothing_written(f"get {url}"):
            status, text, statements = opened(client, url)
        assert status < 500, url
        assert not FROM_ANOTHER_HOST.search(text), url
        if statements.total() > MOST_QUERIES or max(statements.values(), default=0) > MOST_REPEATS:
            wasteful[url] = statements.total(), statements.most_common(1)
    assert not wasteful, "\n".join(map(str, wasteful.items()))
