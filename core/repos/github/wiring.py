from core.repos.github.views import github_panel
from core.repos.panels import repository_panel


def wire() -> None:
    repository_panel(github_panel)
