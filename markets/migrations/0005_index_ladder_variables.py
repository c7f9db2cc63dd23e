from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("markets", "0004_incremental_scans"),
    ]

    operations = [
        migrations.AlterField(
            model_name="reading",
            name="variable",
            field=models.CharField(
                blank=True, db_index=True, help_text="Equal for markets that are about one number.", max_length=32
            ),
        ),
    ]
