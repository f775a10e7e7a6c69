from importlib import import_module

from django.apps import AppConfig


class GitHubConfig(AppConfig):
    name = "core.repos.github"
    verbose_name = "GitHub"

    def ready(self) -> None:
        import_module(f"{self.name}.views")  # Registers the card on a repository's page.
