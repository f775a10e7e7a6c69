"""The REST routes under a repository, with the defaults and quirks that GitHub documents."""

from urllib.parse import urlencode

from tests.fake_github.schemas import conforming
from tests.fake_github.transport import Response


def refusal(status, message, headers=None):
    return Response(status, conforming("BasicError", {"message": message}), headers or {})


def declined(message):
    error = {"resource": "PullRequest", "code": "custom", "message": message}
    return Response(422, conforming("ValidationError", {"message": "Validation Failed", "errors": [error]}))


def paged(site, request, items, url):
    """One page of `items` and its Link header."""
    size, page = (
        min(int(request.query.get("per_page", 30)), site.page_size),
        int(request.query.get("page", 1)),
    )
    more = len(items) > page * size
    link = f'<{url}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
    return items[(page - 1) * size : page * size], {"Link": link} if more else {}


def _page_of(repository, request, items, path):
    site = repository.site
    return paged(site, request, items, f"{site.api_url}/repositories/{repository.id}{path}")


def _sorted(items, query, default_direction):
    key = f"{query.get('sort', 'created')}_at"
    return sorted(
        items, key=lambda item: item[key], reverse=query.get("direction", default_direction) == "desc"
    )


def get_repository(repository, request):
    return Response(200, conforming("FullRepository", repository.summary | {"default_branch": "main"}))


def list_commits(repository, request):
    if not repository.head():
        return refusal(409, "Git Repository is empty.")
    return Response(
        200, [conforming("Commit", {"sha": repository.head(), "author": None, "committer": None})]
    )


def create_ref(repository, request):
    assert not request.json, "Signbook pushes with git"
    return declined('"ref", "sha" weren\'t supplied.')


def list_pulls(repository, request):
    repository.refresh_heads()
    query = request.query
    pulls = [
        pull for pull in repository.pulls.values() if query.get("state", "open") in ("all", pull["state"])
    ]
    if ":" in query.get("head", ""):  # A bare branch name is ignored without a word.
        pulls = [pull for pull in pulls if pull["head"]["ref"] == query["head"].partition(":")[2]]
    pulls = _sorted(pulls, query, "asc" if query.get("sort") == "updated" else "desc")
    page, headers = _page_of(repository, request, pulls, "/pulls")
    return Response(200, [conforming("PullRequestSimple", pull) for pull in page], headers)


def get_pull(repository, request, number, status=200):
    repository.refresh_heads()
    pull = repository.pulls.get(int(number))
    return Response(status, conforming("PullRequest", pull)) if pull else refusal(404, "Not Found")


def create_pull(repository, request):
    fields = request.json
    if not {"head", "base", "title"} <= fields.keys():
        return declined('"base", "head" weren\'t supplied.')
    head, base = fields["head"], fields["base"]
    if len(fields.get("body", "")) > 65536:
        return declined("body is too long (maximum is 65536 characters)")
    if repository.open_pulls(head):
        return declined(f"A pull request already exists for {repository.full_name.split('/')[0]}:{head}.")
    if not repository.head(head) or not repository.is_ahead(head, base):
        return declined(f"No commits between {base} and {head}")
    number = repository.open_pull(
        head, fields["title"], base=base, author="operator", body=fields.get("body")
    )
    return get_pull(repository, request, number, status=201)


def update_pull(repository, request, number):
    fields = request.json
    if fields.pop("state", None) == "closed":
        repository.close(int(number))
    repository.edit(int(number), **fields)
    return get_pull(repository, request, number)


def list_comments(repository, request):
    comments = _sorted(repository.comments, request.query, "asc")
    page, headers = _page_of(repository, request, comments, "/issues/comments")
    return Response(200, [conforming("IssueComment", comment) for comment in page], headers)


def list_artifacts(repository, request):
    page, headers = _page_of(repository, request, repository.artifacts[::-1], "/actions/artifacts")
    listing = {"total_count": len(repository.artifacts), "artifacts": page}
    return Response(200, conforming("ReposOwnerRepoActionsArtifactsGetResponse200", listing), headers)


def download_artifact(repository, request, artifact_id):
    if int(artifact_id) not in repository.archives:
        return refusal(410, "Artifact has expired")
    return Response(302, headers={"Location": f"{repository.site.storage.url}/{artifact_id}?sig=signed"})


REPOSITORY_ROUTES = (
    ("GET", "", "metadata=read", get_repository),
    ("GET", "/commits", "contents=read", list_commits),
    ("POST", "/git/refs", "contents=write", create_ref),
    ("GET", "/pulls", "pull_requests=read", list_pulls),
    ("POST", "/pulls", "pull_requests=write", create_pull),
    ("GET", r"/pulls/(\d+)", "pull_requests=read", get_pull),
    ("PATCH", r"/pulls/(\d+)", "pull_requests=write", update_pull),
    ("GET", "/issues/comments", "pull_requests=read", list_comments),
    ("GET", "/actions/artifacts", "actions=read", list_artifacts),
    ("GET", r"/actions/artifacts/(\d+)/zip", "actions=read", download_artifact),
)
