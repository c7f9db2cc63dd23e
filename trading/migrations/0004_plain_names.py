from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("trading", "0003_winnings_and_withdrawals")]

    operations = [
        migrations.RenameModel("Taken", "ConsumedLiquidity"),
        migrations.RenameModel("Print", "PublicTrade"),
        migrations.RenameField("resting", "last_print", "last_trade"),
    ]
