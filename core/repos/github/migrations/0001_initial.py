import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import core.accounts.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w[\\w.-]*\\Z", "Use letters, digits, dots, hyphens and underscores."
                            )
                        ],
                    ),
                ),
                (
                    "url",
                    models.CharField(default="https://github.com", max_length=250, verbose_name="address"),
                ),
                ("sealed_token", core.accounts.encryption.SealedField(blank=True, editable=False)),
                ("app_id", models.CharField(blank=True, max_length=100, verbose_name="App ID")),
                ("sealed_private_key", core.accounts.encryption.SealedField(blank=True, editable=False)),
                ("sealed_webhook_secret", core.accounts.encryption.SealedField(blank=True, editable=False)),
                ("trusted_authors", models.CharField(blank=True, max_length=1000)),
                (
                    "account",
                    models.CharField(blank=True, editable=False, max_length=250, verbose_name="signs in as"),
                ),
                ("webhook_at", models.DateTimeField(editable=False, null=True, verbose_name="last webhook")),
            ],
            options={
                "verbose_name": "GitHub connection",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "github_id",
                    models.PositiveBigIntegerField(
                        db_index=True, help_text="Unlike the name, it survives a rename."
                    ),
                ),
                ("full_name", models.CharField(max_length=250)),
                ("installation_id", models.PositiveBigIntegerField(null=True)),
                ("etag", models.TextField(blank=True)),
                ("paused_until", models.DateTimeField(help_text="The end of a rate limit.", null=True)),
                ("limits_in_a_row", models.PositiveIntegerField(default=0)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="links",
                        to="github.connection",
                    ),
                ),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="github",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("feed", models.CharField(max_length=100)),
                ("etag", models.TextField(blank=True)),
                ("read_until", models.DateTimeField(null=True)),
                ("resume_url", models.TextField(blank=True)),
                ("newest", models.DateTimeField(null=True)),
                (
                    "link",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cursors", to="github.link"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("link", "feed"), name="one_cursor_per_feed")],
            },
        ),
        migrations.CreateModel(
            name="OwnPullRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("merged", "Merged"),
                            ("closed", "Closed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "title",
                    models.TextField(
                        help_text="As Signbook last wrote it. A person's own title is left alone."
                    ),
                ),
                ("head_commit", models.CharField(max_length=64)),
                ("etag", models.TextField(blank=True)),
                (
                    "ended_at",
                    models.DateTimeField(help_text="When Signbook saw it merged or closed.", null=True),
                ),
                (
                    "link",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="own_pull_requests",
                        to="github.link",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
                "constraints": [
                    models.UniqueConstraint(fields=("link", "number"), name="one_own_pull_request_per_number")
                ],
            },
        ),
    ]
