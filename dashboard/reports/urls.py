from django.urls import path

from dashboard.reports import views
from dashboard.reports.views import change_budget

app_name = "reports"
urlpatterns = [
    path("reports/", views.report_page, name="first"),
    path("reports/<slug:report>/", views.report_page, name="report"),
    path("reports/<slug:report>/<slug:table>/", views.table_page, name="table"),
    path("budgets/", change_budget, name="change-budget"),
]
