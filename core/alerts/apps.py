from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "core.alerts"

    def ready(self) -> None:
        from core.alerts.wiring import wire

        wire()
