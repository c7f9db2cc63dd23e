"""The REST API's views, a module for each resource."""
