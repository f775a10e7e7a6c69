from django.urls import path

from dashboard.projects import views

app_name = "claudestep"
urlpatterns = [path("projects/<int:project_id>/", views.project_page, name="project")]
