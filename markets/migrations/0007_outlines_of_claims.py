from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("markets", "0006_matches_join_any_two_markets")]

    operations = [
        migrations.AddField(
            model_name="reading",
            name="outline",
            field=models.BinaryField(help_text="Enough of its claim to rule out most candidates unread.", null=True),
        ),
    ]
