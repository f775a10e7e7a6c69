from django.urls import path

from learnings.agents.outcomes.views import outcomes_page
from learnings.agents.sessions import views

app_name = "agents"
urlpatterns = [
    path("sessions/<int:session_pk>/", views.session_page, name="session"),
    path("outcomes/", outcomes_page, name="outcomes"),
    path("blocks/", views.blocks_page, name="blocks"),
    path("prices/recompute/", views.recompute, name="recompute"),
]
