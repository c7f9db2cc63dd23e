from django.db import migrations

from core.db.append_only import append_only


class Migration(migrations.Migration):
    dependencies = [("billing", "0001_initial")]

    operations = [append_only("billing_usagerecord"), append_only("billing_creditentry")]
