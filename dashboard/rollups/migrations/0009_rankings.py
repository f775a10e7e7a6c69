import django.db.models.deletion
from django.db import migrations, models

import core.money


class Migration(migrations.Migration):
    dependencies = [
        ("github", "0002_listed_pull_requests"),
        ("repos", "0004_sign_style"),
        ("rollups", "0008_one_index_of_hits"),
    ]

    operations = [
        migrations.CreateModel(
            name="BranchSum",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("branch", models.TextField(blank=True)),
                ("team", models.TextField(blank=True)),
                ("agent", models.TextField(blank=True)),
                ("cost_usd", core.money.DollarsField(editable=False, null=True)),
                (
                    "listed_pull",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="github.listedpullrequest",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["day", "repository"], name="branches_by_day"),
                    models.Index(fields=["repository", "branch", "day", "cost_usd"], name="branches_by_name"),
                ],
            },
        ),
        migrations.CreateModel(
            name="PullSum",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("state", models.CharField(max_length=10)),
                (
                    "billionths",
                    models.BigIntegerField(
                        help_text="Of a dollar. Decimals would be slow to read.", null=True
                    ),
                ),
                ("without_cost", models.BigIntegerField()),
                (
                    "listed_pull",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="github.listedpullrequest",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["listed_pull"], name="pulls_by_key"),
                    models.Index(
                        fields=["state", "billionths", "listed_pull", "day", "repository", "without_cost"],
                        name="pulls_by_cost",
                    ),
                ],
            },
        ),
    ]
