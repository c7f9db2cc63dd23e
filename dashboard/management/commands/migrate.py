"""The `migrate` command."""

from typing import Any

from django.core.management.commands import migrate
from django.db import connections

from core.db.first_migration import create_schema

NOT_A_PLAIN_RUN = ("app_label", "check_unapplied", "fake", "fake_initial", "plan", "prune")


class Command(migrate.Command):
    """Django's `migrate`, except that an empty SQLite database is built in one step."""

    def handle(self, *args: Any, **options: Any) -> None:
        database = connections[options["database"]]
        plain_run = not any(map(options.get, NOT_A_PLAIN_RUN))
        if plain_run and database.vendor == "sqlite" and not database.introspection.table_names():
            create_schema(database)
            if options["verbosity"]:
                self.stdout.write("Created the database.")
        super().handle(*args, **options)
