"""Dumps and loads a PostgreSQL database, and copies a SQLite one into it."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from core.errors import Refusal


def dump(url: str, target: Path) -> None:
    # The backup file compresses it.
    _run("pg_dump", url, "--format=custom", "--compress=0", f"--file={target}")


def load(url: str, source: Path) -> None:
    _run("pg_restore", url, "--single-transaction", "--no-owner", "--no-privileges", "--no-comments", str(source))


def _run(program: str, url: str, *arguments: str) -> None:
    # Other users of the machine can read a command line.
    address = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    password = {"PGPASSWORD": address.pop("password")} if "password" in address else {}
    command = [program, "--no-password", f"--dbname={make_conninfo(**address)}", *arguments]
    try:
        done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise Refusal("not_found", f"{program} is not on the PATH; install PostgreSQL's client programs") from None
    if done.returncode:
        raise Refusal("backup_failed", " ".join(done.stderr.split()) or f"{program} ended with {done.returncode}")


def copy_from_sqlite(source: Path) -> None:
    """Copy every row as stored, in one transaction. PostgreSQL reads SQLite's times, JSON and UUIDs."""
    quote = connection.ops.quote_name
    models = [model._meta for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    with closing(sqlite3.connect(source)) as old, transaction.atomic(), connection.cursor() as new:
        # Not the command, which would also add the content types and permissions that are about to be copied.
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
        # Migrations make some immediate, and the tables are copied in no order.
        new.execute("SET CONSTRAINTS ALL DEFERRED")
        for meta in models:
            table = quote(meta.db_table)
            columns = ", ".join(quote(str(field.column)) for field in meta.local_concrete_fields)
            try:
                with new.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                    for row in old.execute(f"SELECT {columns} FROM {table}"):
                        copy.write_row(row)
            except (psycopg.DataError, psycopg.IntegrityError) as error:
                # SQLite does not hold text to a column's length.
                problem = " ".join(str(error).split())
                raise Refusal("cannot_move", f"PostgreSQL refuses a value in {meta.db_table}: {problem}") from None
        # Not the highest id that is left: a resting order remembers the id of a trade that may since have been deleted.
        issued = dict(old.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0").fetchall())
        for meta in models:
            if last := issued.get(meta.db_table):
                new.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [meta.db_table, meta.pk.column, last])
