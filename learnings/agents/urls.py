from django.urls import path

from learnings.agents.explain.views import calls_page, failures_page
from learnings.agents.guards.views import change_guard, guards_page
from learnings.agents.outcomes.views import outcomes_page
from learnings.agents.sessions import views

app_name = "agents"
urlpatterns = [
    path("sessions/<int:session_pk>/", views.session_page, name="session"),
    path("sessions/<int:session_pk>/calls/", calls_page, name="calls"),
    path("sessions/<int:session_pk>/remove-title/", views.remove_title, name="remove-title"),
    path("failures/", failures_page, name="failures"),
    path("guards/", guards_page, name="guards"),
    path("review/<int:sign_pk>/guard/", change_guard, name="sign-guard"),
    path("outcomes/", outcomes_page, name="outcomes"),
    path("blocks/", views.blocks_page, name="blocks"),
    path("prices/recompute/", views.recompute, name="recompute"),
]
