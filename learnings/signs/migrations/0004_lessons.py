import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def hand_over_old_drafts(apps: Apps, schema_editor: object) -> None:
    """Those that nobody has touched are withdrawn by the next import, which drafts their lessons afresh."""
    drafts = apps.get_model("signs", "Sign").objects.filter(is_draft=True, status="pending")
    for sign in drafts.filter(origin__startswith="session-"):
        if not sign.decisions.exclude(action__in=["drafted", "redrafted"]).exists():
            sign.lesson = f"failures: earlier draft {sign.pk}"
            sign.save(update_fields=["lesson"])


class Migration(migrations.Migration):
    dependencies = [
        ("repos", "0003_write_state_from_deliveries"),
        ("signs", "0003_path_warning_and_lookalikes"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tree",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="repos.repository",
                    ),
                ),
                ("paths", models.TextField(help_text="One on each line.")),
            ],
        ),
        migrations.AddField(
            model_name="sign",
            name="grounds",
            field=models.JSONField(default=dict, help_text="For a draft: the evidence that the queue shows."),
        ),
        migrations.AddField(
            model_name="sign",
            name="lesson",
            field=models.CharField(
                blank=True, help_text="For a draft: its source and subject.", max_length=300
            ),
        ),
        migrations.RunPython(hand_over_old_drafts, migrations.RunPython.noop),
    ]
