"""Fixtures that drive a real Chromium."""

import asyncio
import os
import re
from contextlib import contextmanager
from threading import Event
from urllib.parse import urljoin

import pytest
from django.core.signals import request_started
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require_program, wait_until

PASSWORD = "a long test password"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
# A new renderer would unpack the fonts and compile the scripts again, for a third of a test's time.
ONE_RENDERER = ["--process-per-site", "--disable-site-isolation-trials"]
# `page.route` could refuse other hosts too, but it turns the browser's cache off.
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
ANOTHER_HOST = re.compile(r"(?!http://(?:127\.0\.0\.1|localhost)\b|data:|blob:)")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def tab():
    """One tab for all tests, and the event loop that Playwright runs in this thread to drive it.

    Django and asyncio would take other tests for async code, so the loop is set only while `page` is used.
    """
    # The headless shell opens a page in a quarter of the time.
    program = require_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        flags = [*QUIET, *ONE_RENDERER, ONLY_LOOPBACK]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page, loop = browser.new_page(), asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield page, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def page(tab):
    """Fails the test if a page throws, breaks the content security policy, or calls another host."""
    page, loop = tab
    faults = []
    listeners = {
        "request": lambda sent: ANOTHER_HOST.match(sent.url) and faults.append(f"request to {sent.url}"),
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda line: "Content Security Policy" in line.text and faults.append(line.text),
    }

    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    asyncio._set_running_loop(loop)
    page.set_viewport_size({"width": 1400, "height": 900})
    page.emulate_media(color_scheme="light")
    for event, listener in listeners.items():
        page.on(event, listener)
    yield page
    _clear(page)
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    connections.close_all()  # While a loop is set, Django gives this thread a second connection.
    asyncio._set_running_loop(None)
    del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]
    assert faults == []


def _clear(page):
    stored = {"origin": urljoin(page.url, "/"), "storageTypes": "local_storage"}
    page.goto("about:blank")
    page.context.clear_cookies()
    devtools = page.context.new_cdp_session(page)
    devtools.send("Storage.clearDataForOrigin", stored)
    devtools.detach()


@pytest.fixture
def visit(live_server, page, client_as):
    """visit("/path", role) opens a page of the test database, signed in."""

    def open_page(path, role="reviewer"):
        cookie = client_as(role).cookies["signbook_session"]
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
        page.goto(live_server.url + path)
        return page

    return open_page


@contextmanager
def late_reply():
    """The server answers the first htmx request of the block only when the block ends.

    `page.route` is no use here: it can miss a request that the page sends just after the route is set.
    """
    arrived, ended = Event(), Event()

    def hold(environ, **_):
        if "HTTP_HX_REQUEST" in environ and not arrived.is_set():
            arrived.set()
            ended.wait()

    request_started.connect(hold)
    try:
        yield
        wait_until(arrived.is_set)
    finally:
        request_started.disconnect(hold)
        ended.set()


def create_admin(page, first_run_link):
    page.goto(first_run_link)
    page.fill("[name=username]", "admin")
    page.fill("[name=password1]", PASSWORD)
    page.fill("[name=password2]", PASSWORD)
    page.get_by_role("button", name="Create the admin").click()
