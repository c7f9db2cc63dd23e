"""Reports usage to outside metering services."""
