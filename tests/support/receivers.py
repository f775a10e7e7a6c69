"""Real HTTP and SMTP servers on loopback, for alerts to arrive at."""

import asyncio
import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from types import SimpleNamespace

import pytest
from aiosmtpd.smtp import SMTP

from core.accounts.actors import COMMAND_LINE
from core.alerts.channels import form_for, save_channel

SECRET_PATH = "/hooks/T0/very-private"
SIGNING_SECRET = "a long shared signing secret"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body, json=json.loads(body))
        )
        answer = self.server.answers.pop(0) if self.server.answers else (200, b"ok")
        if answer == "hang":
            self.server.closing.wait()
            return
        self.send_response(answer[0])
        for name, value in answer[2:]:
            self.send_header(name, value)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", len(answer[1]))
        self.end_headers()
        self.wfile.write(answer[1])

    def log_message(self, *args):
        pass


@contextmanager
def http_server(tls=None):
    """It keeps its `requests`, and gives its `answers` in turn before it answers 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.answers, server.closing = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}{SECRET_PATH}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@pytest.fixture
def receiver(settings):
    settings.ALERT_PRIVATE_NETWORKS = [ip_network("127.0.0.1")]
    with http_server() as server:
        yield server


class Mailbox:
    def __init__(self):
        self.mails, self.recipients, self.answers = [], [], []
        self.refusals = {}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.answers:
            return self.answers.pop(0)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"


@pytest.fixture
def mailbox(settings):
    box, loop = Mailbox(), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    starting = loop.create_server(lambda: SMTP(box, hostname="localhost", loop=loop), "127.0.0.1", 0)
    server = asyncio.run_coroutine_threadsafe(starting, loop).result()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.sockets[0].getsockname()
    yield box
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def add_channel(db, receiver):
    """add_channel(kind, **settings) is about every repository, unless `repositories` names some."""

    def add(kind="webhook", **values):
        defaults = {"name": kind, "kind": kind, "url": receiver.url, "secret": SIGNING_SECRET}
        defaults |= {"recipients": "lead@example.com", "all_repositories": "repositories" not in values}
        return save_channel(form_for(defaults | values), by=COMMAND_LINE)

    return add
