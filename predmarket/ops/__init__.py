"""Running a deployment: probes, metrics, migrations, verification and backups."""
