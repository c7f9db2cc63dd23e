from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("markets", "0005_index_ladder_variables"),
    ]

    operations = [
        migrations.RemoveConstraint(model_name="link", name="one_link_per_pair"),
        migrations.RenameModel(old_name="Link", new_name="Match"),
        migrations.AlterModelOptions(name="match", options={"verbose_name_plural": "matches"}),
        migrations.RenameField(model_name="match", old_name="polymarket", new_name="first"),
        migrations.RenameField(model_name="match", old_name="kalshi", new_name="second"),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.UniqueConstraint(fields=("first", "second"), name="one_match_per_pair"),
        ),
        migrations.AlterField(
            model_name="scancursor",
            name="name",
            field=models.CharField(max_length=250, primary_key=True, serialize=False),
        ),
        *(
            migrations.AlterField(model_name=model, name="venues", field=models.CharField(max_length=200))
            for model in ("episode", "group", "mispricing", "screening")
        ),
    ]
