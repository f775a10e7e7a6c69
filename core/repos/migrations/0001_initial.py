import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.accounts.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Repository",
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
                                "^[A-Za-z0-9_][A-Za-z0-9_.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                ("url", models.CharField(max_length=1000, verbose_name="URL or path")),
                ("default_branch", models.CharField(blank=True, max_length=250)),
                (
                    "write_mode",
                    models.CharField(
                        choices=[
                            ("pull-request", "Open a pull request on GitHub"),
                            ("branch", "Push to the branch signbook/signs"),
                            ("push", "Push straight to the default branch"),
                            ("off", "Never write"),
                        ],
                        default="branch",
                        max_length=20,
                    ),
                ),
                (
                    "sync_minutes",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="0 turns scheduled syncs off.",
                        validators=[django.core.validators.MaxValueValidator(10080)],
                        verbose_name="minutes between syncs",
                    ),
                ),
                (
                    "trust_file_approvals",
                    models.BooleanField(
                        default=False,
                        help_text="Agents can write “status: approved” too. Unless this is on, a reviewer must approve.",
                        verbose_name="trust approvals in the backlog",
                    ),
                ),
                (
                    "forbid_self_approval",
                    models.BooleanField(
                        default=False,
                        help_text="Whoever added a sign or changed its wording needs another reviewer to approve it.",
                        verbose_name="nobody approves their own sign",
                    ),
                ),
                (
                    "restricted",
                    models.BooleanField(
                        default=False,
                        help_text="Only admins and members of the groups below see it.",
                        verbose_name="limit to groups",
                    ),
                ),
                ("token_user", models.CharField(blank=True, editable=False, max_length=200)),
                ("sealed_token", core.accounts.encryption.SealedField(blank=True, editable=False)),
                ("sealed_ssh_key", core.accounts.encryption.SealedField(blank=True, editable=False)),
                (
                    "known_hosts",
                    models.TextField(
                        blank=True,
                        help_text="Lines from ssh-keyscan. Without them, this machine's own list is used.",
                        verbose_name="SSH known hosts",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("next_sync_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("synced_at", models.DateTimeField(editable=False, null=True, verbose_name="last synced")),
                ("failing_since", models.DateTimeField(editable=False, null=True)),
                ("sync_error", models.TextField(blank=True, editable=False)),
                ("sync_warnings", models.JSONField(default=list, editable=False)),
                ("groups", models.ManyToManyField(blank=True, related_name="repositories", to="auth.group")),
                (
                    "tokens",
                    models.ManyToManyField(editable=False, related_name="repositories", to="accounts.token"),
                ),
            ],
            options={
                "verbose_name_plural": "repositories",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("pull-request", "Open a pull request on GitHub"),
                            ("branch", "Push to the branch signbook/signs"),
                            ("push", "Push straight to the default branch"),
                            ("off", "Never write"),
                        ],
                        max_length=20,
                    ),
                ),
                ("branch", models.CharField(max_length=250)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("subject", models.TextField(blank=True)),
                ("pull_request_url", models.TextField(blank=True, verbose_name="pull request")),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=50)),
                ("branch", models.CharField(blank=True, max_length=250)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("version", models.PositiveIntegerField(default=0)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readings",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "source", "branch"), name="one_reading_per_branch"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=50)),
                ("branch", models.CharField(blank=True, max_length=250)),
                ("path", models.TextField()),
                ("blob", models.CharField(blank=True, max_length=64)),
                ("summary", models.CharField(blank=True, max_length=200, verbose_name="content")),
                ("problems", models.JSONField(default=list)),
                ("problem_count", models.PositiveIntegerField(default=0, verbose_name="problems")),
                ("read_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="read")),
                ("gone_at", models.DateTimeField(null=True, verbose_name="gone")),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "verbose_name": "file",
                "ordering": ["path"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "source", "branch", "path"), name="one_row_per_file"
                    )
                ],
            },
        ),
    ]
