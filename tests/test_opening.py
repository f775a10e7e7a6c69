"""No page or route asks the database once for each row that it shows."""

from collections import Counter

import pytest
from django.db import connection

from dashboard.reports.catalogue import REPORTS
from tests.support.walking import VISIBLE, caller, demo_site, reachable, urls

MOST_REPEATS = 2
"""Fewer than the rows in the demo's lists."""
MOST_QUERIES = 40


@pytest.fixture(scope="module", autouse=True)
def _demo(load_demo, django_db_blocker):
    with demo_site(load_demo, django_db_blocker):
        yield


def statements_of(client, url):
    statements = Counter()

    def note(execute, sql, *rest):
        statements[sql] += 1
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        client.get(url).getvalue()
    return statements


@pytest.mark.parametrize("kind", ["member", "token"])
def test_no_url_repeats_a_query(db, client_as, kind):
    client, wasteful = caller(kind, "admin", client_as), {}
    for url in reachable(kind, [*urls(VISIBLE), *(f"/reports/{name}/" for name in REPORTS)]):
        statements = statements_of(client, url)
        if statements.total() > MOST_QUERIES or max(statements.values(), default=0) > MOST_REPEATS:
            wasteful[url] = statements.total(), statements.most_common(1)
    assert not wasteful, "\n".join(map(str, wasteful.items()))
