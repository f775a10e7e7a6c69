from django.urls import path

from core.repos import views

urlpatterns = [
    path("connect/", views.edit_repository, name="repository-connect"),
    path("repositories/<str:name>/", views.repository_page, name="repository"),
    path("repositories/<str:name>/activity/", views.activity, name="repository-activity"),
    path("repositories/<str:name>/sync/", views.sync_repository, name="repository-sync"),
    path("repositories/<str:name>/apply/", views.apply_now, name="repository-apply"),
    path("repositories/<str:name>/confirm/", views.confirm, name="repository-confirm"),
    path("repositories/<str:name>/settings/", views.edit_repository, name="repository-settings"),
    path("repositories/<str:name>/remove/", views.remove, name="repository-remove"),
]
