from django.apps import AppConfig


class RecorderConfig(AppConfig):
    name = "learnings.recorder"
    verbose_name = "Failures"

    def ready(self) -> None:
        from learnings.recorder.wiring import wire

        wire()
