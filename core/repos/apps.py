from django.apps import AppConfig


class ReposConfig(AppConfig):
    name = "core.repos"
    verbose_name = "Git"

    def ready(self) -> None:
        from core.repos.wiring import wire

        wire()
