import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def weigh_old_failures(apps: Apps, schema_editor: object) -> None:
    """A lesson can now rest on a failure that taught nothing by itself."""
    failures = apps.get_model("agents", "Failure").objects.filter(kind="real").exclude(error="")
    failures.exclude(tool__in=["Edit", "MultiEdit", "Write", "NotebookEdit"]).update(teaches=True)


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_running_totals"),
    ]

    operations = [
        migrations.CreateModel(
            name="Successes",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="successes",
                        serialize=False,
                        to="agents.session",
                    ),
                ),
                ("checksums", models.JSONField(default=list)),
            ],
        ),
        migrations.AddField(
            model_name="failure",
            name="findings",
            field=models.JSONField(default=list, help_text="For a red check: the linter's rules."),
        ),
        migrations.AddField(
            model_name="failure",
            name="flagged",
            field=models.BooleanField(
                default=True, help_text="False if only its output shows that it failed."
            ),
        ),
        migrations.AddField(
            model_name="failure",
            name="folder",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="session",
            name="failures_unflagged",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RunPython(weigh_old_failures, migrations.RunPython.noop),
    ]
