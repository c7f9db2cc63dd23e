from django.db import migrations

from core.db.append_only import append_only


class Migration(migrations.Migration):
    dependencies = [("trading", "0001_initial")]

    operations = [append_only("trading_ledgerentry"), append_only("trading_fill"), append_only("trading_settlement")]
