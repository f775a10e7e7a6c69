from django.apps.registry import Apps
from django.db import migrations

import core.money


def mark_costs_outdated(apps: Apps, schema_editor: object) -> None:
    apps.get_model("agents", "Session").objects.update(cost_outdated=True)


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0007_sees_bullets"),
    ]

    operations = [
        migrations.AddField(
            model_name="charge",
            name="misses_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="misses_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.RunPython(mark_costs_outdated, migrations.RunPython.noop),
    ]
