import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.money


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "gone",
                    models.BooleanField(
                        default=False,
                        help_text="No longer in the repository. Its history and its cost are kept.",
                    ),
                ),
                ("assignee", models.TextField(blank=True)),
                (
                    "reviewers",
                    models.JSONField(default=dict, help_text="How many open pull requests each login takes."),
                ),
                (
                    "max_open",
                    models.PositiveIntegerField(default=1, null=True, verbose_name="most open pull requests"),
                ),
                ("base_branch", models.TextField(blank=True, help_text="Empty for the default branch.")),
                ("stale_days", models.PositiveIntegerField(default=7)),
                (
                    "synced_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="last change read"),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="projects",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "pk"],
            },
        ),
        migrations.CreateModel(
            name="ProjectFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("spec", "Spec"),
                            ("configuration", "Configuration"),
                            ("metadata", "Metadata"),
                        ],
                        max_length=20,
                    ),
                ),
                ("branch", models.TextField(blank=True, help_text="Empty for the default branch.")),
                ("path", models.TextField()),
                ("content", models.JSONField(default=dict)),
                (
                    "gone",
                    models.BooleanField(
                        default=False,
                        help_text="No longer in the repository. Its history and its cost are kept.",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="claudestep.project",
                    ),
                ),
            ],
            options={
                "ordering": ["path", "pk"],
            },
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(db_index=True)),
                ("title", models.TextField(blank=True)),
                ("branch", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("merged", "Merged"), ("closed", "Closed")],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("draft", models.BooleanField(default=False)),
                (
                    "reviewer",
                    models.TextField(
                        blank=True, help_text="The first assignee, or the reviewer in the metadata."
                    ),
                ),
                ("assignees", models.JSONField(null=True)),
                (
                    "author",
                    models.TextField(
                        blank=True, help_text="Who opened it, if they belong to the repository."
                    ),
                ),
                ("created_at", models.DateTimeField(verbose_name="opened")),
                ("merged_at", models.DateTimeField(null=True, verbose_name="merged")),
                ("closed_at", models.DateTimeField(null=True, verbose_name="closed")),
                ("from_github", models.BooleanField(default=False, verbose_name="state from GitHub")),
                (
                    "gone",
                    models.BooleanField(
                        default=False,
                        help_text="No longer in the repository. Its history and its cost are kept.",
                    ),
                ),
                ("unknown_fields", models.JSONField(null=True)),
                ("task_index", models.PositiveIntegerField(null=True)),
                ("task_hash", models.CharField(blank=True, max_length=8)),
                (
                    "orphan",
                    models.BooleanField(
                        default=False, help_text="Its task is not in the project, or was reworded."
                    ),
                ),
                (
                    "attempt",
                    models.PositiveIntegerField(default=1, help_text="Above 1 for a retry of the same task."),
                ),
                (
                    "cost_usd",
                    core.money.DollarsField(
                        editable=False, help_text="The sum of its operations.", null=True, verbose_name="cost"
                    ),
                ),
                (
                    "cost_source",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("metadata", "Metadata branch"),
                            ("artifact", "Run artifact"),
                            ("comment", "Cost comment"),
                        ],
                        help_text="The best of theirs.",
                        max_length=10,
                    ),
                ),
                (
                    "cost_notes",
                    models.JSONField(help_text="Why an artifact or a comment was not counted.", null=True),
                ),
                (
                    "artifact_id",
                    models.PositiveBigIntegerField(help_text="Spares downloading it again.", null=True),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pull_requests",
                        to="claudestep.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at", "-number"],
            },
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "run_id",
                    models.PositiveBigIntegerField(help_text="0 if unknown.", verbose_name="workflow run"),
                ),
                ("type", models.CharField(blank=True, max_length=255)),
                ("occurrence", models.PositiveIntegerField(default=0)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("metadata", "Metadata branch"),
                            ("artifact", "Run artifact"),
                            ("comment", "Cost comment"),
                        ],
                        max_length=10,
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=255)),
                ("cost_usd", core.money.DollarsField(editable=False, null=True, verbose_name="cost")),
                ("tokens_input", models.PositiveBigIntegerField(default=0, verbose_name="input tokens")),
                ("tokens_output", models.PositiveBigIntegerField(default=0, verbose_name="output tokens")),
                (
                    "tokens_cache_read",
                    models.PositiveBigIntegerField(default=0, verbose_name="cache read tokens"),
                ),
                (
                    "tokens_cache_write",
                    models.PositiveBigIntegerField(default=0, verbose_name="cache write tokens"),
                ),
                ("duration_seconds", models.FloatField(default=0)),
                ("created_at", models.DateTimeField(verbose_name="ran")),
                (
                    "gone",
                    models.BooleanField(
                        default=False,
                        help_text="No longer in the repository. Its history and its cost are kept.",
                    ),
                ),
                ("unknown_fields", models.JSONField(null=True)),
                (
                    "pull_request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="operations",
                        to="claudestep.pullrequest",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hash", models.CharField(max_length=8)),
                (
                    "occurrence",
                    models.PositiveIntegerField(
                        default=0, help_text="Tells tasks with the same words apart."
                    ),
                ),
                ("index", models.PositiveIntegerField()),
                ("description", models.TextField(blank=True)),
                ("ticked", models.BooleanField(default=False, verbose_name="ticked in spec.md")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("in_progress", "In progress"),
                            ("completed", "Completed"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                (
                    "gone",
                    models.BooleanField(
                        default=False,
                        help_text="No longer in the repository. Its history and its cost are kept.",
                    ),
                ),
                ("unknown_fields", models.JSONField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="claudestep.project",
                    ),
                ),
            ],
            options={
                "ordering": ["project_id", "index", "pk"],
            },
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="task",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="pull_requests",
                to="claudestep.task",
            ),
        ),
        migrations.AddConstraint(
            model_name="project",
            constraint=models.UniqueConstraint(fields=("repository", "name"), name="one_project_per_name"),
        ),
        migrations.AddConstraint(
            model_name="projectfile",
            constraint=models.UniqueConstraint(
                fields=("project", "branch", "path"), name="one_reading_per_file"
            ),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["created_at"], name="claudestep__created_acd336_idx"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["run_id"], name="claudestep__run_id_1ae5d0_idx"),
        ),
        migrations.AddConstraint(
            model_name="operation",
            constraint=models.UniqueConstraint(
                fields=("pull_request", "run_id", "type", "occurrence"), name="one_operation_per_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                fields=("project", "hash", "occurrence"), name="one_task_per_hash"
            ),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(fields=["created_at"], name="claudestep__created_44bdd0_idx"),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(fields=["state", "project"], name="claudestep__state_be1d3a_idx"),
        ),
        migrations.AddIndex(
            model_name="pullrequest",
            index=models.Index(
                fields=["project", "created_at", "number"], name="claudestep__project_513449_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="pullrequest",
            constraint=models.UniqueConstraint(
                fields=("project", "number"), name="one_pull_request_per_number"
            ),
        ),
    ]
