from importlib import import_module

from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "core.alerts"

    def ready(self) -> None:
        import_module(f"{self.name}.watching")  # Registers the scheduler and the job that sends.
