from django.urls import path

from core.accounts.admin_base import list_view
from dashboard.budgets.models import Budget
from dashboard.overview.views import overview
from dashboard.reports import views

app_name = "reports"
urlpatterns = [
    path("reports/", views.report_page, name="first"),
    path("reports/overview/", overview),
    path("reports/<slug:report>/", views.report_page, name="report"),
    path("reports/<slug:report>/<slug:table>/", views.table_page, name="table"),
    path("budgets/", list_view(Budget), name="budgets"),
]
