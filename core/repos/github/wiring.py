from core.repos.github.readers import github_reader, read_pull_requests


def wire() -> None:
    github_reader("pull requests")(read_pull_requests)
