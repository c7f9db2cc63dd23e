"""Running a deployment: probes, metrics and backups."""
