from django.apps import AppConfig


class SignsConfig(AppConfig):
    name = "learnings.signs"
    verbose_name = "Learnings"

    def ready(self) -> None:
        from learnings.signs.wiring import wire

        wire()
