from django.urls import path

from core.alerts import views

app_name = "alerts"
CHANNEL = "alerts/channels/<slug:channel_name>/"
urlpatterns = [
    path("alerts/", views.channel_list, name="channels"),
    path("alerts/add/", views.edit_channel, name="add"),
    path(CHANNEL, views.channel_page, name="channel"),
    path(f"{CHANNEL}settings/", views.edit_channel, name="settings"),
    path(f"{CHANNEL}test/", views.test, name="test"),
    path(f"{CHANNEL}remove/", views.remove, name="remove"),
]
