from importlib import import_module

from django.apps import AppConfig


class RollupsConfig(AppConfig):
    name = "dashboard.rollups"

    def ready(self) -> None:
        import_module(f"{self.name}.services")  # Registers the job, its scheduler and the receivers.
