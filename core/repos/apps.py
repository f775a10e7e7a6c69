from importlib import import_module

from django.apps import AppConfig


class ReposConfig(AppConfig):
    name = "core.repos"
    verbose_name = "Git"

    def ready(self) -> None:
        for registers_itself in ("sync.services", "publish.services", "tokens.admin"):
            import_module(f"{self.name}.{registers_itself}")
