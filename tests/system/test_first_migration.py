from contextlib import closing

import pytest
from django.db import connection, connections

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL is built by the migrations")
DEFINITIONS = "SELECT sql FROM sqlite_master WHERE type IN ('trigger', 'index') AND sql LIKE 'CREATE%'"


def schema(database):
    """Without the order of columns, or the names that Django makes up and finds again by looking."""
    look, found = database.introspection, set()
    with database.cursor() as cursor:
        for table in look.table_names(cursor):
            found |= {(table, *map(str, column)) for column in look.get_table_description(cursor, table)}
            found |= {(table, str(rule)) for rule in look.get_constraints(cursor, table).values()}
        cursor.execute(DEFINITIONS)
        found |= {sql for (sql,) in cursor.fetchall() if "WHERE" in sql or " INDEX " not in sql}
        cursor.execute("SELECT app, name FROM django_migrations")
        return found | set(cursor.fetchall())


@pytest.mark.parametrize("deployment", ["fresh"], indirect=True)
def test_a_database_built_in_one_step_is_what_the_migrations_build(db, deployment):
    deployment.script("from django.core.management.commands import migrate; migrate.Command().run_from_argv(['', ''])")
    address = connection.settings_dict | {"NAME": f"{deployment.folder}/home/predmarket.sqlite3", "OPTIONS": {}}
    with closing(type(connections["default"])(address)) as replayed:
        assert schema(replayed) ^ schema(connection) == set()
