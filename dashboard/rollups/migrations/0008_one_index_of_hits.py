from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recorder", "0007_cascade_indexes"),
        ("repos", "0004_sign_style"),
        ("rollups", "0007_cache_misses"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="patternhit",
            name="hit_by_day",
        ),
        migrations.RemoveIndex(
            model_name="patternhit",
            name="hit_by_cost",
        ),
        migrations.AddIndex(
            model_name="patternhit",
            index=models.Index(
                fields=["days", "day", "pattern", "sessions", "cost_usd", "seconds"],
                name="hit_by_day",
            ),
        ),
    ]
