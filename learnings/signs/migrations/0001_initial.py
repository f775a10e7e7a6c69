import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("recorder", "0001_initial"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Backlog",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="backlog",
                        serialize=False,
                        to="repos.repository",
                    ),
                ),
                ("layout_json", models.JSONField(default=dict)),
                ("header", models.JSONField(default=dict)),
                ("fragments", models.JSONField(default=list)),
                ("digest", models.CharField(blank=True, max_length=64)),
                (
                    "repair_diff",
                    models.JSONField(default=list, help_text="Empty if the file needs no repair."),
                ),
                ("repair_requested", models.BooleanField(default=False)),
                (
                    "text_stamp",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Changes with the text of any sign or rule."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="id in the backlog")),
                (
                    "ref",
                    models.CharField(
                        help_text="The second sign with the same id ends in ~2, and so on.",
                        max_length=220,
                        verbose_name="id",
                    ),
                ),
                ("status", models.CharField(default="pending", max_length=50)),
                ("title", models.TextField()),
                ("problem", models.TextField()),
                ("solution", models.TextField()),
                ("target", models.TextField(blank=True)),
                (
                    "confidence",
                    models.CharField(
                        choices=[("high", "High"), ("medium", "Medium"), ("low", "Low")],
                        default="medium",
                        max_length=10,
                    ),
                ),
                ("source", models.JSONField(default=dict)),
                ("extra", models.JSONField(default=dict, verbose_name="other keys")),
                ("origin", models.TextField()),
                (
                    "evidence",
                    models.PositiveIntegerField(default=0, help_text="How often the problem was seen."),
                ),
                (
                    "is_draft",
                    models.BooleanField(
                        default=False,
                        help_text="It enters the backlog only when approved.",
                        verbose_name="draft",
                    ),
                ),
                ("added_by", models.CharField(blank=True, max_length=200)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="first seen"),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=1, help_text="Rises with each change that a reviewer would see."
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("decided_at", models.DateTimeField(null=True, verbose_name="decided")),
                ("reason", models.TextField(blank=True, verbose_name="rejection reason")),
                (
                    "file_status",
                    models.CharField(blank=True, max_length=50, verbose_name="status in the backlog"),
                ),
                ("base", models.JSONField(default=dict, help_text="The hash of each raw field.")),
                (
                    "edits",
                    models.JSONField(
                        default=dict, help_text="The hashes of the values given to a field in Signbook since."
                    ),
                ),
                (
                    "conflicts",
                    models.JSONField(
                        default=dict, help_text="The repository's value, where both sides changed a field."
                    ),
                ),
                ("entry_text", models.TextField(blank=True)),
                ("entry_line", models.PositiveIntegerField(default=0, verbose_name="line in the backlog")),
                ("gone_at", models.DateTimeField(null=True, verbose_name="gone from the backlog")),
                ("path", models.TextField(blank=True, verbose_name="instruction file")),
                ("path_is_proposed", models.BooleanField(default=False)),
                (
                    "path_note",
                    models.TextField(blank=True, help_text="With no path, why the target is not allowed."),
                ),
                (
                    "is_delivered",
                    models.BooleanField(default=False, help_text="`delivery` holds the sign as it is now."),
                ),
                ("write_error", models.TextField(blank=True)),
                ("applied_at", models.DateTimeField(null=True, verbose_name="applied")),
                (
                    "found_in",
                    models.TextField(
                        blank=True, help_text="The instruction file on the default branch that holds it."
                    ),
                ),
                ("found_at_line", models.PositiveIntegerField(default=0)),
                (
                    "delivery",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="signs",
                        to="repos.delivery",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="duplicates",
                        to="signs.sign",
                    ),
                ),
                ("patterns", models.ManyToManyField(blank=True, related_name="signs", to="recorder.pattern")),
                (
                    "replaces",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replacements",
                        to="signs.sign",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="signs",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                ("actor", models.CharField(max_length=200)),
                ("action", models.CharField(max_length=50)),
                ("note", models.TextField(blank=True)),
                (
                    "sign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="signs.sign"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="InstructionFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                ("text", models.TextField()),
                ("line_count", models.PositiveIntegerField(verbose_name="lines")),
                ("tokens", models.PositiveIntegerField(verbose_name="estimated tokens")),
                ("blocks", models.JSONField(default=list)),
                ("rules", models.JSONField(default=list)),
                ("mentioned_paths", models.JSONField(default=list)),
                ("dead_paths", models.JSONField(default=list)),
                ("gone_at", models.DateTimeField(null=True, verbose_name="gone")),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="instruction_files",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["repository", "path"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "path"), name="one_row_per_instruction_file"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="sign",
            index=models.Index(
                fields=[
                    "repository",
                    "status",
                    "gone_at",
                    "confidence",
                    "evidence",
                    "file_status",
                    "revision",
                ],
                name="sign_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="sign",
            index=models.Index(fields=["decided_by", "decided_at"], name="sign_recent_decisions"),
        ),
        migrations.AddConstraint(
            model_name="sign",
            constraint=models.UniqueConstraint(fields=("repository", "ref"), name="one_sign_per_ref"),
        ),
    ]
