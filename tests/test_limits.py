"""Input far past each limit, given to the real command under a cap on memory and on processor time."""

import http.client
import json
import shlex
import sys
from contextlib import closing

import httpx
import pytest

from core.text.limits import MEGABYTE
from tests.claudestep.files import metadata
from tests.learnings.agents.scripts import Script
from tests.learnings.signs.backlogs import backlog, entry

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory cap.")

MEMORY_MB, PROCESSOR_SECONDS = 512, 30
PAST_MEMORY = 2 * MEMORY_MB * MEGABYTE
DEEP = "[" * 1_000_000 + "]" * 1_000_000
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
RECORD = '{"record_id": "lr-2026-03-02-001", "failure": {"type": "test", "context": {"x": %s}}}'


@pytest.fixture
def capped(installation):
    wrapper = installation.folder / "capped"
    caps = f"ulimit -d {MEMORY_MB * 1024}; ulimit -t {PROCESSOR_SECONDS}"
    wrapper.write_text(f'#!/bin/sh\nset -e; {caps}\nexec {shlex.quote(str(installation.command))} "$@"\n')
    wrapper.chmod(0o755)
    installation.command = wrapper
    return installation


def test_files(capped):
    files = {
        "large": ("", "SIGNBOOK_MAX_FILE_MB"),
        "deep-backlog": (f"learnings:\n{entry('a')}    source: {DEEP}\n", "SIGNBOOK_MAX_NESTING"),
        "deep-metadata": (metadata().replace('"tidy"', DEEP), "SIGNBOOK_MAX_NESTING"),
        "deep-record": (RECORD % DEEP, "SIGNBOOK_MAX_NESTING"),
        "aliases": (f"{ALIASES}learnings:\n{entry('a')}    source: *a59\n", "SIGNBOOK_MAX_YAML_NODES"),
    }
    for name, (text, _) in files.items():
        (capped.folder / name).write_text(text)
    with (capped.folder / "large").open("w") as large:
        large.truncate(PAST_MEMORY)
    said = capped.run("check", *files, exits=1).stdout.splitlines()
    for name, (_, setting) in files.items():
        assert any(line.startswith(name) and setting in line for line in said), name


def test_a_repository_a_transcript_and_requests(capped, make_remote, github):
    files = backlog(entry("a")) | {
        "CLAUDE.md": "x" * 21 * MEGABYTE,
        "AGENTS.md": "> - " * 100_000,
        "claude-chain/tidy/spec.md": "- [ ] First\n",
        "claude-chain/tidy/configuration.yml": f"assignee: {DEEP}\n",
    }
    warnings = capped.run("repo", "add", make_remote(files=files).path).stderr
    assert all(setting in warnings for setting in ("SIGNBOOK_MAX_FILE_MB", "SIGNBOOK_MAX_NESTING"))

    with (capped.folder / "long.jsonl").open("w") as transcript:
        transcript.write(Script("first").prompt("x" * 100_000).reply().text + '{"type": "')
        transcript.seek(PAST_MEMORY)
        transcript.write(f'"}}\n{{"type": "user", "message": {DEEP}}}\n{Script("last").reply().text}')
    assert "SIGNBOOK_MAX_TRANSCRIPT_LINE_MB" in capped.run("import", "long.jsonl", "--repo", "app").stderr

    (capped.folder / "secret").write_text("a secret for webhooks")
    capped.run("github", "add", github.url, "--token-stdin", "--webhook-secret", "secret", stdin=github.token)
    headers = {
        "Authorization": f"Bearer {capped.run('token', 'create', 't', '--role', 'agent').stdout.strip()}"
    }
    with (
        capped.serve() as server,
        httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=120) as web,
    ):
        assert web.get("/api/v1/sessions/totals").json()["sessions"] == 2
        for path, body, status, cause in [
            ("/api/v1/repos/app/records", json.dumps("x" * 6 * MEGABYTE), 413, "SIGNBOOK_MAX_BODY_MB"),
            ("/api/v1/repos/app/records", RECORD % DEEP, 422, "SIGNBOOK_MAX_NESTING"),
            ("/api/v1/repos/app/sessions", f'{{"x": {DEEP}}}', 422, "not a reduced transcript"),
            ("/github/1/webhook/", "x" * 26 * MEGABYTE, 413, "SIGNBOOK_MAX_WEBHOOK_MB"),
        ]:
            reply = web.post(path, content=body)
            assert (reply.status_code, cause in reply.text) == (status, True), reply.text
        # Refused on the header alone, before any of it is stored.
        with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as raw:
            raw.request("POST", "/login/", headers={"Content-Length": str(100 * MEGABYTE)})
            assert raw.getresponse().status == 413
