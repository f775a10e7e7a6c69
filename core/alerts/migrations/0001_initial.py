import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.accounts.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("slack", "Slack"), ("email", "E-mail"), ("webhook", "Signed webhook")],
                        default="slack",
                        max_length=10,
                    ),
                ),
                ("recipients", models.TextField(blank=True)),
                ("sealed_url", core.accounts.encryption.SealedField(blank=True, editable=False)),
                ("sealed_secret", core.accounts.encryption.SealedField(blank=True, editable=False)),
                (
                    "host",
                    models.CharField(
                        blank=True, help_text="The part of the URL that may be shown.", max_length=255
                    ),
                ),
                ("topics", models.JSONField(default=list)),
                ("all_repositories", models.BooleanField(default=False)),
                ("paused", models.BooleanField(default=False)),
                ("next_check_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0, help_text="Rises with each change of its settings."
                    ),
                ),
                ("repositories", models.ManyToManyField(blank=True, related_name="+", to="repos.repository")),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("topic", models.CharField(max_length=20)),
                (
                    "key",
                    models.CharField(help_text="Names the event, so that it is raised once.", max_length=200),
                ),
                (
                    "public_id",
                    models.UUIDField(default=uuid.uuid4, help_text="Lets a receiver notice a resend."),
                ),
                ("content", models.JSONField()),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="alerts.channel",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(fields=("channel", "topic", "key"), name="one_alert_per_event")
                ],
            },
        ),
    ]
