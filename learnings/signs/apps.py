from importlib import import_module

from django.apps import AppConfig


class SignsConfig(AppConfig):
    name = "learnings.signs"
    verbose_name = "Learnings"

    def ready(self) -> None:
        for registers_itself in ("sync.source", "delivery.publisher", "views.files", "views.patterns"):
            import_module(f"{self.name}.{registers_itself}")
