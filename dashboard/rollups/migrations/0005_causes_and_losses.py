from django.db import migrations, models

import core.money


class Migration(migrations.Migration):
    dependencies = [
        ("recorder", "0006_losses"),
        ("repos", "0004_sign_style"),
        ("rollups", "0004_ties"),
    ]

    operations = [
        migrations.AddField(
            model_name="expense",
            name="new_context_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="expense",
            name="output_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="expense",
            name="rereading_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="expense",
            name="rewriting_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="expense",
            name="subagents_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="patternhit",
            name="cost_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="patternhit",
            name="seconds",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="patternmark",
            name="cost_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="patternmark",
            name="seconds",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="spendsum",
            name="new_context_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="spendsum",
            name="output_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="spendsum",
            name="rereading_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="spendsum",
            name="rewriting_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="spendsum",
            name="subagents_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddIndex(
            model_name="patternhit",
            index=models.Index(
                condition=models.Q(("cost_usd__isnull", False)),
                fields=["days", "day", "repository", "pattern", "cost_usd", "seconds"],
                name="hit_by_cost",
            ),
        ),
    ]
