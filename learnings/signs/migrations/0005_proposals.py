import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("signs", "0004_lessons"),
    ]

    operations = [
        migrations.AddField(
            model_name="sign",
            name="said_by",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="How many people proposed it."
            ),
        ),
        migrations.AddField(
            model_name="sign",
            name="said_in",
            field=models.PositiveIntegerField(
                db_default=0,
                default=0,
                help_text="The sessions that their proposals name. Part of `evidence`.",
            ),
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sender", models.CharField(max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                ("origin", models.CharField(max_length=50)),
                (
                    "worded_by",
                    models.TextField(blank=True, help_text="The model's program, as the sender states it."),
                ),
                ("title", models.TextField()),
                ("problem", models.TextField()),
                ("solution", models.TextField()),
                (
                    "quote",
                    models.TextField(blank=True, help_text="What the person typed, if they chose to add it."),
                ),
                ("ignored_rule", models.TextField(blank=True, help_text="A rule that says so already.")),
                ("sessions", models.JSONField(default=list, help_text="Hashes of their ids.")),
                (
                    "sign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="proposals", to="signs.sign"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
