"""The fake's front door: credentials, faults, rate limits, ETags and redirects."""

import base64
import hashlib
import itertools
import re
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.fake_github.apps import FakeApp
from tests.fake_github.git_http import serve_git
from tests.fake_github.repository import FakeRepository, account
from tests.fake_github.routes import REPOSITORY_ROUTES, paged, refusal
from tests.fake_github.schemas import conforming
from tests.fake_github.transport import Response, Server

ALL_PERMISSIONS = frozenset(
    {
        "metadata=read",
        "actions=read",
        "contents=read",
        "contents=write",
        "pull_requests=read",
        "pull_requests=write",
    }
)
API = "/api/v3"
_ids = itertools.count(1000)


@dataclass
class Fault:
    method: str
    pattern: str
    response: Response | None
    after_acting: bool


class FakeGitHub:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.server, self.storage = Server(self._answer), Server(self._answer_storage)
        self.url, self.api_url = self.server.url, self.server.url + API
        self.repositories, self.tokens, self.faults = [], {}, []
        self.token = self.add_token()
        self.app = FakeApp(self, ALL_PERMISSIONS)
        self.page_size, self.remaining, self.used = 100, 5000, 0
        self.clock = datetime.now(UTC) - timedelta(days=30)
        self._lock = threading.Lock()

    def stop(self):
        self.storage.stop()
        self.server.stop()

    def next_id(self):
        return next(_ids)

    def tick(self):
        self.clock += timedelta(minutes=5)
        return self.clock.strftime("%Y-%m-%dT%H:%M:%SZ")

    def add_token(self, without=()):
        token = f"github_pat_{self.next_id()}_{'a1B2' * 10}"
        self.tokens[token] = ALL_PERMISSIONS - set(without)
        return token

    def create(self, full_name="acme/app", files=None):
        repository = FakeRepository(self, full_name)
        self.repositories.append(repository)
        if files:
            repository.push(files)
        return repository

    def find(self, name):
        current = (
            found for found in self.repositories if name.lower() in (found.full_name.lower(), str(found.id))
        )
        former = (found for found in self.repositories if name in found.former_names)
        return next(itertools.chain(current, former), None)

    def fail(self, method, pattern, status=502, *, message="Server Error", headers=None, after_acting=False):
        """The next matching request gets this answer. With `status` None its connection just drops."""
        self.faults.append(Fault(method, pattern, status and refusal(status, message, headers), after_acting))

    def calls(self, method, pattern=""):
        asked = (request for request in self.server.requests if request.path.startswith(API))
        return [
            request for request in asked if request.method == method and re.search(pattern, request.target)
        ]

    def _answer(self, request):
        if found := re.fullmatch(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-\w+-pack)", request.path):
            return self._answer_git(request, self.find(found[1]), found[2])
        if not request.path.startswith(f"{API}/"):
            return Response(200, b"<html>A page for people</html>")
        assert request.headers["User-Agent"], "GitHub refuses requests without a user agent"
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        with self._lock:
            for fault in self.faults:
                if fault.method == request.method and re.search(fault.pattern, request.target):
                    self.faults.remove(fault)
                    if fault.after_acting:
                        self._answer_api(request)
                    return fault.response
            return self._answer_api(request)

    def _answer_api(self, request):
        path, token = (
            request.path.removeprefix(API),
            request.headers.get("Authorization", "")[len("Bearer ") :],
        )
        if path.startswith("/app") or path.endswith("/installation"):
            return self.app.answer(request, path, token)
        if token not in self.tokens:
            return refusal(401, "Bad credentials")
        if self.remaining == 0:
            limit = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 900}
            return refusal(403, "API rate limit exceeded for user ID 1.", limit)
        response = self._route(request, path, token)
        if request.method == "GET" and response.status == 200:
            response.headers["ETag"] = f'W/"{hashlib.sha256(response.content).hexdigest()}"'
            if request.headers.get("If-None-Match") == response.headers["ETag"]:
                return Response(304)
        self.remaining, self.used = self.remaining - 1, self.used + 1
        response.headers["x-ratelimit-remaining"] = self.remaining
        return response

    def _route(self, request, path, token):
        if path == "/user":
            return Response(200, conforming("PrivateUser", account("operator")))
        if path == ("/installation/repositories" if token in self.app.issued else "/user/repos"):
            return self._list_repositories(request, path)
        found = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)", path)
        repository = found and self.find(found[1] or found[2])
        if not repository:
            return refusal(404, "Not Found")
        if found[1] in repository.former_names:
            moved = request.target.replace(f"/repos/{found[1]}", f"/repositories/{repository.id}")
            return refusal(301 if request.method == "GET" else 307, "Moved", {"Location": self.url + moved})
        return self._route_in(repository, request, found[3], self.tokens[token])

    def _route_in(self, repository, request, path, permissions):
        for method, pattern, needed, answer in REPOSITORY_ROUTES:
            if method == request.method and (found := re.fullmatch(pattern, path)):
                if needed in permissions:
                    return answer(repository, request, *found.groups())
                accepted = {"X-Accepted-GitHub-Permissions": needed}
                return refusal(403, "Resource not accessible by personal access token", accepted)
        return refusal(404, "Not Found")

    def _list_repositories(self, request, path):
        page, headers = paged(
            self, request, [found.summary for found in self.repositories], self.api_url + path
        )
        if path == "/user/repos":
            return Response(200, [conforming("Repository", summary) for summary in page], headers)
        listing = {"total_count": len(self.repositories), "repositories": page}
        return Response(200, conforming("InstallationRepositoriesGetResponse200", listing), headers)

    def _answer_git(self, request, repository, path):
        basic = base64.b64decode(request.headers.get("Authorization", "")[len("Basic ") :]).decode()
        permissions = self.tokens.get(basic.partition(":")[2])
        if permissions is None:
            return Response(401, b"Invalid username or token.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if repository is None:
            return Response(404, b"Repository not found.")
        if ("contents=write" if "git-receive-pack" in request.target else "contents=read") not in permissions:
            return Response(403, b"Write access to repository not granted.")
        response = serve_git(repository.folder, path, request)
        if path == "/git-receive-pack":
            repository.after_push()
        return response

    def _answer_storage(self, request):
        if "Authorization" in request.headers:
            return Response(400, b"<Error><Code>InvalidAuthenticationInfo</Code></Error>")
        archives = {key: archive for found in self.repositories for key, archive in found.archives.items()}
        return Response(200, archives[int(request.path[1:])])
