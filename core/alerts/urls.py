from django.urls import path

from core.accounts.admin_base import list_view
from core.alerts import views
from core.alerts.models import Channel

app_name = "alerts"
CHANNEL = "alerts/channels/<slug:channel_name>/"
urlpatterns = [
    path("alerts/", list_view(Channel), name="channels"),
    path("alerts/add/", views.edit_channel, name="add"),
    path(CHANNEL, views.channel_page, name="channel"),
    path(f"{CHANNEL}settings/", views.edit_channel, name="settings"),
    path(f"{CHANNEL}test/", views.test, name="test"),
    path(f"{CHANNEL}remove/", views.remove, name="remove"),
]
