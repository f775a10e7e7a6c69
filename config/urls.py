from django.contrib import admin
from django.urls import include, path, re_path

from config.api import api_urls, no_such_route
from dashboard.alerts.views import send_digest_now
from dashboard.health import healthz, server_error
from dashboard.page_wiring import wire_pages

wire_pages()

handler500 = server_error

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/v1/", api_urls()),
    re_path(r"^api/", no_such_route),
    path("", include("core.accounts.urls")),
    path("", include("core.repos.urls")),
    path("", include("core.repos.github.urls")),
    path("", include("core.alerts.urls")),
    path("", include("dashboard.projects.urls")),
    path("", include("learnings.recorder.urls")),
    path("", include("learnings.signs.urls")),
    path("", include("learnings.agents.urls")),
    path("", include("dashboard.reports.urls")),
    path("alerts/digest/", send_digest_now, name="send-digest"),
    path("", admin.site.urls),
]
