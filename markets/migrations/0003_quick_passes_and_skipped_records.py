from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("markets", "0002_search_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="SkippedRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("venue", models.CharField(max_length=16)),
                ("kind", models.CharField(max_length=16)),
                ("record_id", models.CharField(max_length=200)),
                ("problem", models.TextField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.RemoveField(
            model_name="venuestate",
            name="last_skipped",
        ),
        migrations.RemoveField(
            model_name="venuestate",
            name="skipped_records",
        ),
        migrations.AddField(
            model_name="event",
            name="in_quick_pass",
            field=models.BooleanField(default=False, help_text="The last quick pass read it."),
        ),
        migrations.AddField(
            model_name="event",
            name="listed_digest",
            field=models.CharField(
                default="",
                help_text="Of the venue's listing, while that is what is stored, quotes aside.",
                max_length=32,
            ),
        ),
        migrations.AddField(
            model_name="venuestate",
            name="refreshed_at",
            field=models.DateTimeField(help_text="When the last pass began, whole or quick.", null=True),
        ),
        migrations.AlterField(
            model_name="venuestate",
            name="catalogue_at",
            field=models.DateTimeField(help_text="When the last whole catalogue pass began.", null=True),
        ),
        migrations.RunSQL("UPDATE markets_venuestate SET refreshed_at = catalogue_at", elidable=True),
        migrations.AddIndex(
            model_name="market",
            index=models.Index(fields=["event", "status", "venue", "market_id", "wording"], name="market_by_event"),
        ),
        migrations.AddConstraint(
            model_name="skippedrecord",
            constraint=models.UniqueConstraint(fields=("venue", "kind", "record_id"), name="one_skip_per_record"),
        ),
    ]
