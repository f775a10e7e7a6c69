"""Files each audit event under its repository's latest name, which joins the trails that a rename split."""

import re

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F


def file_events(apps: Apps, schema_editor: object) -> None:
    events = apps.get_model("accounts", "AuditEvent").objects
    events.update(filed_under=F("repository"))
    # These events have the repository's URL as their subject, and a change lists the fields that changed.
    actions = ["repository connected", "repository changed", "repository removed"]
    name_at: dict[str, str] = {}
    last_removal: dict[str, int] = {}
    for event in events.filter(action__in=actions).order_by("pk"):
        old_name, name_at[event.subject] = name_at.get(event.subject), event.repository
        changed = re.match(r"Changed: ([\w, ]*)\.", event.note)
        fields = changed[1].split(", ") if changed else []
        if event.action == "repository removed":
            last_removal[event.repository] = event.pk
        elif old_name and "name" in fields and "url" not in fields:
            earlier = events.filter(
                filed_under=old_name, pk__range=(last_removal.get(old_name, 0) + 1, event.pk)
            )
            earlier.update(filed_under=event.repository)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_reset_links_and_renames")]
    operations = [migrations.RunPython(file_events, migrations.RunPython.noop)]
