from django.urls import path

from core.accounts.sso import views

urlpatterns = [
    path("<str:provider_id>/", views.start, name="sso"),
    path("<str:provider_id>/callback/", views.callback, name="sso-callback"),
]
