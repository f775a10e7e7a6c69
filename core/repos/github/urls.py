from django.urls import path

from core.repos.github import views, webhooks

app_name = "github"
urlpatterns = [
    path("github/connect/", views.edit_connection, name="connect"),
    path("github/<int:connection_id>/", views.connection_page, name="connection"),
    path("github/<int:connection_id>/settings/", views.edit_connection, name="settings"),
    path("github/<int:connection_id>/test/", views.checkup, name="test"),
    path("github/<int:connection_id>/repositories/", views.repository_list, name="repositories"),
    path("github/<int:connection_id>/pick/", views.pick, name="pick"),
    path("github/<int:connection_id>/remove/", views.remove, name="remove"),
    path("github/<int:connection_id>/webhook/", webhooks.receive, name="webhook"),
]
