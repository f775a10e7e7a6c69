from django.apps import AppConfig


class ClaudeStepConfig(AppConfig):
    name = "claudestep"
    verbose_name = "Cost and progress"

    def ready(self) -> None:
        from claudestep.wiring import wire

        wire()
