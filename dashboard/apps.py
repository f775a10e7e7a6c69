from importlib import import_module

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from dashboard.session_links import pull_requests_on
        from learnings.agents.sessions.pull_requests import FINDERS

        FINDERS.append(pull_requests_on)
        for watchers in ("events", "digest"):
            import_module(f"dashboard.alerts.{watchers}")
        for registers_itself in (
            "budgets.services",
            "maintenance.retention",
            "projects.admin",
            "projects.views",
        ):
            import_module(f"dashboard.{registers_itself}")
