from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0009_manifests")]

    operations = [
        migrations.RemoveIndex(model_name="session", name="session_by_time"),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["repository", "started_at", "cost_usd"], name="session_by_time"),
        ),
        migrations.RemoveIndex(model_name="session", name="long_session"),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                fields=[
                    "repository",
                    "started_at",
                    "calls",
                    "mean_context",
                    "cost_usd",
                    "rereading_usd",
                    "rewriting_usd",
                    "misses_usd",
                ],
                condition=models.Q(calls__gte=50, mean_context__gte=100_000),
                name="long_session",
            ),
        ),
    ]
