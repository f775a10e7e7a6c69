from importlib import import_module

from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "learnings.agents"
    verbose_name = "Agents"

    def ready(self) -> None:
        for registers_itself in (
            "cost.services",
            "live.shared_cascades",
            "outcomes.services",
            "outcomes.views",
        ):
            import_module(f"{self.name}.{registers_itself}")
