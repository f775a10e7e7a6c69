from claudestep.sync import github, metadata, project_files
from core.repos.github.readers import github_reader, pull_requests_read
from core.repos.sources import register_source


def wire() -> None:
    # Each is read in this order: the default branch names the base branches, and costs need pull requests.
    register_source(project_files.ON_DEFAULT_BRANCH)
    register_source(project_files.ON_BASE_BRANCHES)
    register_source(metadata.SOURCE)
    pull_requests_read.connect(github.store_pulls)
    github_reader("cost artifacts")(github.read_artifacts)
    github_reader("cost comments")(github.read_comments)
