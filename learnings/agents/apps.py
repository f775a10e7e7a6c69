from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "learnings.agents"
    verbose_name = "Agents"

    def ready(self) -> None:
        from learnings.agents.wiring import wire

        wire()
