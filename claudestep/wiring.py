from claudestep.sync import github, metadata, project_files
from core.repos.github.readers import github_reader
from core.repos.sources import register_source


def wire() -> None:
    # Each is read in this order: the default branch names the base branches, and costs need pull requests.
    register_source(project_files.ON_DEFAULT_BRANCH)
    register_source(project_files.ON_BASE_BRANCHES)
    register_source(metadata.SOURCE)
    github_reader("pull requests")(github.read_pull_requests)
    github_reader("cost artifacts")(github.read_artifacts)
    github_reader("cost comments")(github.read_comments)
