"""Queries that are compiled once. Building a queryset takes ten times as long as the database takes to answer it."""

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import wraps
from itertools import count, islice
from operator import itemgetter
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable
from django_scopes import get_scope, scope

from core.db.sql import moment

# Longer lists take the ordinary way: each length is a statement to keep.
LONGEST_LIST = 256
_LISTS = (list, tuple, set, frozenset, dict)
_VALUE_MAKERS: dict[type, Any] = {ValuesListIterable: tuple, FlatValuesListIterable: itemgetter(0)}


def prepared[**Arguments, Row](build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Compile the queryset that `build` makes, and run it with each call's arguments.

    `build` is run once, with stand-ins, so it may only hand its arguments to lookups, and read nothing else. They are
    positional: whole numbers, text, times, saved rows, or lists of those. The tenant in scope is filled in at each call
    like an argument, and with none the query raises as any other does.

    Use it only where a profile shows the need. `tests/test_prepared_queries.py` must then meet it with rows.
    """
    statements: dict[Hashable, _Statement] = {}
    return wraps(build)(lambda *arguments: _run(build, statements, arguments))  # type: ignore[return-value]


def _run(build: Callable[..., Any], statements: "dict[Hashable, _Statement]", arguments: Sequence[Any]) -> list[Any]:
    shape: list[int | None] = []
    values, scoped = [], get_scope()
    for argument in arguments:
        if not isinstance(argument, _LISTS):
            shape.append(None)
            values.append(argument)
        elif len(argument) > LONGEST_LIST:
            return list(build(*arguments))
        else:
            values += (padded := _padded(argument))
            shape.append(len(padded))
    enforced = scoped.get("_enabled", True)
    tenant = scoped.get("tenant") if enforced else None
    if isinstance(tenant, _LISTS):
        return list(build(*arguments))
    key = (*shape, enforced, "tenant" in scoped, tenant is None)
    if key not in statements:
        with nullcontext() if tenant is None else scope(tenant=_Slot(-1)):
            statements[key] = _Statement(build(*_slots(shape)))
    return statements[key].rows([*values, tenant])


def first[Row](rows: Sequence[Row]) -> Row | None:
    return rows[0] if rows else None


def _padded(values: Collection[Any]) -> list[Any]:
    """To a power of two, by repeating one."""
    listed = list(values)
    return listed + listed[:1] * ((1 << (len(listed) - 1).bit_length()) - len(listed))


class _Position(int):
    pass


class _Slot(Expression):
    """Stands for the values at these positions."""

    def __init__(self, *positions: int) -> None:
        super().__init__(Field())
        self.positions = positions

    def as_sql(self, *_: Any) -> tuple[str, Any]:
        return ", ".join("%s" for _ in self.positions), tuple(map(_Position, self.positions))


def _slots(shape: list[int | None]) -> Iterator[Any]:
    positions = count()
    return ([] if length == 0 else _Slot(*islice(positions, length or 1)) for length in shape)


def _bound(value: Any) -> Any:
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, datetime):
        return moment(value)
    if isinstance(value, Model) and value.pk is not None:
        return value.pk
    raise TypeError(f"a prepared query cannot take {value!r}")


def _literal(value: Any) -> str:
    """A plain constant as SQL. Were it bound, SQLite would plan anew at each call, to match partial indexes."""
    if connections[DEFAULT_DB_ALIAS].vendor != "sqlite":
        return ""
    if type(value) in (int, bool) and value >= 0:
        return str(int(value))
    return f"'{value}'" if isinstance(value, str) and re.fullmatch(r"[a-z_]*", value) else ""


class _Statement:
    def __init__(self, queryset: Any) -> None:
        self.compiler = compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            sql, parameters = compiler.as_sql()
        except EmptyResultSet:
            self.sql = ""
            return
        # Named, because Django scans the whole text for positional ones at every call to SQLite.
        named = {f"p{number}": each for number, each in enumerate(parameters)}
        self.parameters = {name: each for name, each in named.items() if not _literal(each)}
        self.sql = sql.replace("%%", "%%%%") % tuple(_literal(each) or f"%({name})s" for name, each in named.items())
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        self.make: Callable[[list[Any]], Any] = (
            _instance_maker(compiler.klass_info, compiler.select, compiler.annotation_col_map)
            if queryset._iterable_class is ModelIterable
            else _VALUE_MAKERS[queryset._iterable_class]
        )

    def rows(self, values: list[Any]) -> list[Any]:
        if not self.sql:
            return []
        connection = connections[DEFAULT_DB_ALIAS]
        bound = {
            name: _bound(values[each]) if type(each) is _Position else each for name, each in self.parameters.items()
        }
        with connection.cursor() as cursor:
            cursor.execute(self.sql, bound)
            rows = cursor.fetchall()
        return list(map(self.make, self.compiler.apply_converters(rows, self.converters))) if rows else []


def _instance_maker(about: Any, columns: Any, annotations: dict[str, int]) -> Callable[[list[Any]], Any]:
    """Without `__init__`, which costs more than the query. No signal is sent."""
    model, positions = about["model"], about["select_fields"]
    places = {columns[position][0].target.attname: position for position in positions} | annotations
    related = [(each, _instance_maker(each, columns, {})) for each in about.get("related_klass_infos", ())]
    key = places[model._meta.pk.attname]

    def make(row: list[Any]) -> Any:
        if row[key] is None:
            return None
        instance, state = model.__new__(model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(instance).update({name: row[position] for name, position in places.items()}, _state=state)
        for relation, make_other in related:
            relation["local_setter"](instance, other := make_other(row))
            if other is not None:
                relation["remote_setter"](other, instance)
        return instance

    return make
