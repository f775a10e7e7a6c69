"""Asks a URL in every way that it understands, for tests that compare what two worlds reply."""

import html
import itertools
import re
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.db import connection, transaction
from django.http import QueryDict
from django.urls import resolve

from config.api import api

# Each starts with plain text, which is many times faster to search for than one pattern with all three.
VOLATILE = [
    re.compile(pattern)
    for pattern in (r'csrfmiddlewaretoken" value="\w+', r'X-CSRFToken": "\w+', r">[^<]*+(?=</time>)")
]
MOMENT = re.compile(r"T\d\d:\d\d:\d\d[.\d]*Z")
# Django's lists take these from a copy of the query string, where they cannot be noted.
LIST_PARAMETERS = {"repo", "repository"}
UNUSED_NUMBERS = itertools.count(2_000_000, 1_000_000)


def text_of(response):
    return response.getvalue().decode()


def replies_to(client, requests, known=None):
    """`known` has the replies to URLs that were just asked, which need not be asked again."""
    _number_rows_from(1_000_000)
    replies = [
        (method == "get" and not data and (known or {}).get(url)) or reply_to(client, method, url, data)
        for method, url, data in requests
    ]
    _number_rows_from(next(UNUSED_NUMBERS))  # Rows that stay must not take another walk's numbers.
    return replies


def _number_rows_from(first):
    """PostgreSQL's sequences ignore a rollback, and new rows must get the same numbers in each walk."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT setval(oid, %s) FROM pg_class WHERE relkind = 'S'", [first])


def reply_to(client, method, url, data):
    """All that the caller gets, less what differs from one second to the next. Changes are undone."""
    encoding = {"content_type": "application/json"} if method != "get" and url.startswith("/api/") else {}
    client.cookies.pop("messages", None)
    with transaction.atomic():
        response = getattr(client, method)(url, data, **encoding)
        notices = [str(message) for message in getattr(response.wsgi_request, "_messages", [])]
        text = text_of(response)
        transaction.set_rollback(True)
    for pattern in VOLATILE:
        text = pattern.sub("", text)
    if method != "get":
        text = MOMENT.sub("", text)
    return f"{response.status_code} {response.get('Location', '')} {notices}\n{text}"


def linked_variants(url, page):
    """One of the page's own links for each set of query parameters: its filters, tabs and exports."""
    found = {}
    for link in map(html.unescape, re.findall(r'(?:href|hx-get)="([^"]*\?[^"#]+)"', page)):
        parts = urlsplit(link)
        if not parts.netloc and not parts.query.startswith("o="):  # Sorting shows no other rows.
            path, names = parts.path or url, frozenset(dict(parse_qsl(parts.query)))
            found.setdefault((path, names), f"{path}?{parts.query}")
    return found


@contextmanager
def noting_query_parameters():
    """Yields the names that a view looks for in its query string, whether or not they are there."""
    names = set()

    def noting(method):
        original = getattr(QueryDict, method)
        return patch.object(
            QueryDict, method, lambda self, *a, **k: names.add(a[0]) or original(self, *a, **k)
        )

    with noting("__getitem__"), noting("__contains__"), noting("getlist"):
        yield names


def documented_choices(url, schema):
    """The query parameters of an API route, each with its fixed choices if it has any."""
    route = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", "/" + resolve(url).route)
    found = {}
    for parameter in schema["paths"].get(route, {}).get("get", {}).get("parameters", []):
        if parameter["in"] == "query":
            kinds = parameter["schema"].get("anyOf", [parameter["schema"]])
            found[parameter["name"]] = [value for kind in kinds for value in kind.get("enum", [])]
    return found


def variants_of(client, urls, values_for):
    """Each URL bare, as its page links to it, and with `values_for(name)` in each parameter that it reads.

    Also returns the replies to the bare ones.
    """
    schema, linked, probes, replies = api.get_openapi_schema(), {}, [], {}
    for url in urls:
        with noting_query_parameters() as names:
            replies[url] = reply_to(client, "get", url, None)
        probes.append(url)
        if not replies[url].startswith("200"):
            continue
        linked = linked_variants(url, replies[url]) | linked
        if resolve(url).view_name.endswith("_changelist"):
            names |= LIST_PARAMETERS
        choices = {name: [] for name in names} | documented_choices(url, schema)
        for name, fixed in sorted(choices.items()):
            probes += [f"{url}?{urlencode({name: value})}" for value in fixed or values_for(name)]
    return list(dict.fromkeys([*probes, *linked.values()])), replies
