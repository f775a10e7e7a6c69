from django.urls import path

from learnings.agents import views

app_name = "agents"
urlpatterns = [
    path("sessions/<int:session_pk>/", views.session_page, name="session"),
    path("blocks/", views.blocks_page, name="blocks"),
    path("prices/recompute/", views.recompute, name="recompute"),
]
