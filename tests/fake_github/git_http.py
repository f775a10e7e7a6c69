"""Serves a bare repository through `git http-backend`."""

import os
import subprocess

from tests.fake_github.transport import Response

GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}

_capabilities = {}


def serve_git(folder, path, request):
    """In protocol 2 each fetch starts by asking what the server can do, which never changes here."""
    question = path, request.target.partition("?")[2], request.headers.get("Git-Protocol")
    if question != ("/info/refs", "service=git-upload-pack", "version=2"):
        return _ask_backend(folder, path, request)
    if question not in _capabilities:
        _capabilities[question] = _ask_backend(folder, path, request)
    return _capabilities[question]


def _ask_backend(folder, path, request):
    environment = GIT_ENVIRONMENT | {
        "GIT_PROJECT_ROOT": str(folder.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{folder.name}{path}",
        "QUERY_STRING": request.target.partition("?")[2],
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": "pusher",
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    done = subprocess.run(["git", "http-backend"], input=request.body, env=environment, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200").split()[0]), body, headers)
