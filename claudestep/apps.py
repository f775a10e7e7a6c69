from importlib import import_module

from django.apps import AppConfig


class ClaudeStepConfig(AppConfig):
    name = "claudestep"
    verbose_name = "Cost and progress"

    def ready(self) -> None:
        for registers_itself in ("sync.project_files", "sync.metadata", "sync.github"):
            import_module(f"{self.name}.{registers_itself}")
