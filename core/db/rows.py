"""Writing rows without building a query each time, where that would be most of the cost. No signal is sent."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import batched
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import (
    BigIntegerField,
    BooleanField,
    CharField,
    ForeignKey,
    Model,
    PositiveIntegerField,
    PositiveSmallIntegerField,
    TextField,
)

from core.db.fields import AmountField
from core.db.sql import ROWS_PER_STATEMENT, moment, write_rows

# Django would hand these to the database unchanged, after several calls for each.
_AS_THEY_ARE = {CharField: str, TextField: str, BooleanField: bool, ForeignKey: int, BigIntegerField: int}
_AS_THEY_ARE |= {PositiveIntegerField: int, PositiveSmallIntegerField: int}


def insert(*rows: Model) -> None:
    """New rows of one model with a generated key, which each is given."""
    if not rows:
        return
    connection, (sql, marks, fields) = connections[DEFAULT_DB_ALIAS], _insertion(type(rows[0]))
    with connection.cursor() as cursor:
        for row in rows:
            cursor.execute(f'{sql} {marks} RETURNING "id"', _values(row, fields, connection))
            ((row.pk,),) = cursor.fetchall()
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def append(rows: Sequence[Model]) -> None:
    """As `insert`, many to a statement, for rows that are not used again."""
    for batch in batched(rows, ROWS_PER_STATEMENT, strict=False):
        connection, (sql, marks, fields) = connections[DEFAULT_DB_ALIAS], _insertion(type(rows[0]))
        values = [value for row in batch for value in _values(row, fields, connection)]
        with connection.cursor() as cursor:
            cursor.execute(f"{sql} {', '.join([marks] * len(batch))}", values)


def save(row: Model, *names: str) -> None:
    """A stored row's named fields, or all of them. A new row is inserted."""
    if row.pk is None:
        insert(row)
        return
    connection, (sql, fields) = connections[DEFAULT_DB_ALIAS], _update(type(row), names)
    with connection.cursor() as cursor:
        cursor.execute(sql, [*_values(row, fields, connection), row.pk])
        if cursor.rowcount != 1:
            raise ObjectDoesNotExist(f"{row._meta.label} {row.pk} is not stored")


def upsert(model: type[Model], unique: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows in order, or overwrites those that are there.

    Each names every column but a generated key, and no two may agree on `unique`.
    """
    if not rows:
        return
    connection, (sql, fields) = connections[DEFAULT_DB_ALIAS], _upsertion(model, tuple(unique))
    if strays := {name for row in rows for name in row.keys() - fields.keys()}:
        raise TypeError(f"{model._meta.label} cannot be given {', '.join(sorted(strays))}")
    write_rows(sql, [_stored(fields.values(), map(row.__getitem__, fields), connection) for row in rows])


def _values(row: Model, fields: list[Any], connection: Any) -> list[Any]:
    return _stored(fields, [getattr(row, field.attname) for field in fields], connection)


def _stored(fields: Iterable[Any], values: Iterable[Any], connection: Any) -> list[Any]:
    return [
        value
        if value is None or _AS_THEY_ARE.get(type(field)) is type(value)
        else field.get_prep_value(value)
        if type(field) is AmountField
        else moment(value)
        if type(value) is datetime
        else field.get_db_prep_save(value, connection)
        for field, value in zip(fields, values, strict=True)
    ]


@cache
def _upsertion(model: type[Model], unique: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
    fields = {field.attname: field for field in model._meta.concrete_fields if field is not model._meta.auto_field}
    columns = {name: f'"{field.column}"' for name, field in fields.items()}
    changes = (f"{column} = EXCLUDED.{column}" for name, column in columns.items() if name not in unique)
    sql = (
        f'INSERT INTO "{model._meta.db_table}" ({", ".join(columns.values())}) {{values}} '
        f"ON CONFLICT ({', '.join(columns[name] for name in unique)}) DO UPDATE SET {', '.join(changes)}"
    )
    return sql, fields


def _written(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not field.primary_key]


@cache
def _insertion(model: type[Model]) -> tuple[str, str, list[Any]]:
    fields = _written(model)
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES', f"({marks})", fields


@cache
def _update(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in names] or _written(model)
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE "{model._meta.pk.column}" = %s', fields
