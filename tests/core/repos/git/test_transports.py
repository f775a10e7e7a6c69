"""Credentials against real servers on loopback: git over HTTP, and OpenSSH."""

import base64
import getpass
import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from django.apps import apps

from core.repos.models import Repository
from learnings.signs.backlog.entries import BACKLOG_PATH
from tests.fake_github.git_http import serve_git
from tests.fake_github.transport import Response, Server
from tests.learnings.signs.backlogs import backlog, entry
from tests.support.programs import free_port, require_program, wait_until

TOKEN = "plain token 'with' $pecial%s"


@pytest.fixture
def remote(make_remote):
    return make_remote(files=backlog(entry("one")))


@pytest.fixture
def serve():
    servers = []
    yield lambda answer: servers.append(Server(answer)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def private_url(remote, serve):
    expected = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()

    def answer(request):
        if request.headers.get("Authorization") != expected:
            return Response(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
        return serve_git(remote.path, request.path.removeprefix("/app.git"), request)

    return f"{serve(answer).url}/app.git"


def write_one_sign(cli, remote):
    cli("signs", "approve", "--repo", "app", "one")
    cli("signs", "apply", "--repo", "app")
    assert "applied" in remote.read(BACKLOG_PATH, "signbook/signs")


def test_a_token_reads_and_writes_and_shows_nowhere(cli, remote, private_url, settings, monkeypatch):
    commands, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda args, **kwargs: commands.append(args) or popen(args, **kwargs)
    )
    cli("repo", "add", private_url, "--token-stdin", stdin=TOKEN + "\n")
    write_one_sign(cli, remote)
    stored = str([list(model.objects.values()) for model in apps.get_models()])
    on_disk = b"".join(file.read_bytes() for file in settings.MIRRORS_FOLDER.rglob("*") if file.is_file())
    assert "plain token" not in stored + str(commands) + on_disk.decode(errors="ignore")


def test_missing_and_wrong_credentials_are_told_apart(cli, private_url):
    assert "needs credentials" in cli("repo", "add", private_url, exits=1).refusal
    assert (
        "refused the token"
        in cli("repo", "add", private_url, "--token-stdin", stdin="wrong", exits=1).refusal
    )


def test_a_token_follows_neither_a_redirect_nor_a_new_url_to_another_server(cli, private_url, serve):
    other = serve(lambda request: Response(401, b"", {"WWW-Authenticate": 'Basic realm="git"'}))
    redirecting = serve(lambda request: Response(302, b"", {"Location": other.url + request.target}))
    cli("repo", "add", f"{redirecting.url}/app.git", "--token-stdin", stdin=TOKEN, exits=1)
    cli("repo", "add", private_url, "--token-stdin", stdin=TOKEN)
    cli("repo", "set", "app", "--url", f"{other.url}/app.git", exits=1)
    assert other.requests
    assert not any(request.headers.get("Authorization") for request in other.requests)
    assert Repository.objects.get().url == private_url


def test_a_server_that_never_answers_times_out(cli, settings):
    settings.GIT_TIMEOUT_SECONDS = 0.3
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/app.git"
        assert "did not finish answering" in cli("repo", "add", url, exits=1).refusal


def test_a_git_that_closes_its_output_and_stays_times_out(cli, settings, remote, tmp_path, monkeypatch):
    settings.GIT_TIMEOUT_SECONDS = 0.3
    (tmp_path / "git").write_text("#!/bin/sh\nexec sleep 10 >&- 2>&-\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert "did not finish answering" in cli("repo", "add", remote.path, exits=1).refusal


@pytest.fixture
def ssh_url(remote, tmp_path):
    sshd, keygen, port = require_program("sshd"), require_program("ssh-keygen"), free_port()
    for name in ("host", "user", "stranger"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    for name in ("host", "stranger"):
        (tmp_path / f"{name}.known").write_text(
            f"[127.0.0.1]:{port} {(tmp_path / f'{name}.pub').read_text()}"
        )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "StrictModes": "no",
        "PidFile": "none",
        "SetEnv": f"HOME={tmp_path}",
    }
    server = subprocess.Popen(
        [sshd, "-D", "-f", os.devnull, *(f"-o{key}={value}" for key, value in options.items())]
    )

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        wait_until(is_listening)
        yield f"ssh://{getpass.getuser()}@127.0.0.1:{port}{remote.path}"
    finally:
        server.terminate()
        server.wait()


def test_ssh_checks_the_host_key_and_uses_the_given_key(cli, remote, ssh_url, tmp_path):
    def add(key, known_hosts, exits):
        options = ["--ssh-key", tmp_path / key, "--known-hosts", tmp_path / known_hosts]
        return cli("repo", "add", ssh_url, *options, exits=exits).refusal

    (tmp_path / "none.known").write_text("# nothing\n")
    assert "is not known" in add("user", "none.known", exits=1)
    assert "is not the one on record" in add("user", "stranger.known", exits=1)
    assert "refused the SSH key" in add("stranger", "host.known", exits=1)
    assert "not a private key" in add("user.pub", "host.known", exits=1)
    add("user", "host.known", exits=0)
    write_one_sign(cli, remote)


def test_a_redirect_is_warned_of_until_the_new_address_is_set(cli, remote, serve):
    def answer(request):
        if request.path.startswith("/app.git"):
            return Response(301, b"", {"Location": request.target.replace("/app.git", "/shop.git")})
        return serve_git(remote.path, request.path.removeprefix("/shop.git"), request)

    host = serve(answer).url
    assert f"redirects to {host}/shop.git," in cli("repo", "add", f"{host}/app.git").stderr
    cli("repo", "set", "app", "--url", f"{host}/shop.git")
    assert cli("sync").stderr == ""
