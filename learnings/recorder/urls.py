from django.urls import path

from core.accounts.admin_base import list_view
from learnings.recorder import views
from learnings.recorder.cascades import views as cascades
from learnings.recorder.epics import views as epics
from learnings.recorder.models import Cascade, Pattern
from learnings.recorder.patterns import views as patterns
from learnings.recorder.records import views as records

app_name = "recorder"

PATTERN = "patterns/<int:pattern_id>/"
RECORD = "records/<str:name>/<str:record_id>/"

urlpatterns = [
    path("patterns/", list_view(Pattern), name="patterns"),
    path(PATTERN, patterns.pattern_page, name="pattern"),
    path(f"{PATTERN}describe/", patterns.describe, name="describe"),
    path(f"{PATTERN}mute/", patterns.mute, name="mute"),
    path(f"{PATTERN}split/", patterns.split, name="split"),
    path("unclassified/", records.unclassified, name="unclassified"),
    path(RECORD, records.record_page, name="record"),
    path(f"{RECORD}classify/", records.classify, name="classify"),
    path(f"{RECORD}resolve/", records.resolve, name="resolve"),
    path("cascades/", list_view(Cascade), name="cascades"),
    path("cascades/<int:cascade_id>/", cascades.cascade_page, name="cascade"),
    path("cascades/<int:cascade_id>/dismiss/", cascades.dismiss, name="dismiss"),
    path("epics/", epics.epic_list, name="epics"),
    path("epics/<str:name>/<path:epic_id>/", epics.epic_page, name="epic"),
    path("sharing/", patterns.sharing_page, name="sharing"),
    path("sharing/<str:name>/export/", patterns.export, name="export"),
    path("sharing/<str:name>/import/", patterns.import_files, name="import"),
    path("sharing/<str:name>/forget/<uuid:origin>/", patterns.forget, name="forget"),
    path("repositories/<str:name>/recorder/", views.settings_page, name="settings"),
]
