import django.core.validators
import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def mark_costs_outdated(apps: Apps, schema_editor: object) -> None:
    apps.get_model("agents", "Session").objects.update(cost_outdated=True)


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0001_initial"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(db_index=True, max_length=200)),
                ("sought", models.BooleanField(help_text="The session looks for others that have this key.")),
            ],
        ),
        migrations.AddField(
            model_name="message",
            name="regional",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="outcome",
            name="unplaced_before",
            field=models.PositiveIntegerField(default=0, help_text="Failures in no known session."),
        ),
        migrations.AddField(
            model_name="outcome",
            name="unplaced_since",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="session",
            name="cost_outdated",
            field=models.BooleanField(default=False, help_text="An upgrade has changed how it is costed."),
        ),
        migrations.AlterField(
            model_name="outcome",
            name="state",
            field=models.CharField(
                choices=[
                    ("collecting", "collecting"),
                    ("no baseline", "no baseline"),
                    ("seen less often", "seen less often"),
                    ("no clear change", "no clear change"),
                    ("never loaded", "never loaded"),
                    ("not measurable", "not measurable"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="price",
            name="cache_read",
            field=models.DecimalField(
                blank=True,
                decimal_places=6,
                help_text="If empty, a tenth of the input. Newer models charge less.",
                max_digits=10,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1000),
                ],
                verbose_name="cache read",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("cost_outdated", True)), fields=["repository"], name="session_to_recost"
            ),
        ),
        migrations.AddField(
            model_name="link",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="links", to="agents.session"
            ),
        ),
        migrations.RunPython(mark_costs_outdated, migrations.RunPython.noop),
    ]
