from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_vouching"),
    ]

    operations = [
        migrations.AddField(
            model_name="lease",
            name="renewed_at",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="ratelimit",
            name="reserved_at",
            field=models.BigIntegerField(db_default=0),
        ),
    ]
