from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "learnings.agents"
    verbose_name = "Agents"

    def ready(self) -> None:
        from learnings.agents import repricing  # noqa: F401 (registers its job)
        from learnings.agents.live import surges  # noqa: F401 (registers its scheduler)
