from importlib import import_module

from django.apps import AppConfig


class RecorderConfig(AppConfig):
    name = "learnings.recorder"
    verbose_name = "Failures"

    def ready(self) -> None:
        for registers_itself in ("sync", "publishing", "views.settings"):
            import_module(f"{self.name}.{registers_itself}")
