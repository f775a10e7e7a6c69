from django.urls import path

from core.accounts.first_run import first_run

urlpatterns = [path("welcome/<str:code>/", first_run, name="first-run")]
