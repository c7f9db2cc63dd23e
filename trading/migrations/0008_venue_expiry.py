from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("trading", "0007_orders_a_day"),
    ]

    operations = [
        migrations.AddField(
            model_name="order",
            name="venue_expires_at",
            field=models.DateTimeField(help_text="When its venue ends a live order that rests.", null=True),
        ),
    ]
