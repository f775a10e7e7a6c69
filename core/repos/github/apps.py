from django.apps import AppConfig


class GitHubConfig(AppConfig):
    name = "core.repos.github"
    verbose_name = "GitHub"

    def ready(self) -> None:
        from core.repos.github.wiring import wire

        wire()
