"""Checks traffic against the venues' OpenAPI and AsyncAPI files.

It is stricter than they are: a parameter or field that they do not name is a problem too, since a venue would ignore
the one and never send the other. Each problem is a line such as `gamma GET /markets: query.version is unknown`.
"""

import json
import re
from contextlib import suppress
from datetime import datetime
from functools import cache

import pytest
import yaml
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators

from tests.conformance import data_api
from tests.helpers import SHARED

SPECS = SHARED / "data"
# By the sandbox's prefix.
OPENAPI = {
    "/gamma": "polymarket/spec/gamma-openapi.yaml",
    "/clob": "polymarket/spec/clob-openapi.yaml",
    "/relayer": "polymarket/spec/relayer-openapi.yaml",
    "/kalshi/trade-api/v2": "kalshi/spec/openapi.yaml",
}
ASYNCAPI = {
    "/ws/market": "polymarket/spec/asyncapi-market.json",
    "/kalshi/trade-api/ws/v2": "kalshi/spec/asyncapi.yaml",
}
# The fields that say which kind of message a frame is.
MESSAGE_TAGS = ("event_type", "type", "cmd", "operation")

needs_specs = pytest.mark.skipif(
    not all((SPECS / name).exists() for name in (OPENAPI | ASYNCAPI).values()),
    reason="the venues' API specifications are not beside this checkout",
)


def exchange_problems(exchange):
    service = exchange.path.split("/")[1]
    prefix = next((prefix for prefix in OPENAPI if exchange.path.startswith(prefix + "/")), None)
    if service == "data":
        route, problems = exchange.path.removeprefix("/data"), data_api.problems(exchange)
    elif prefix and (route := _route(OPENAPI[prefix], exchange.method, exchange.path.removeprefix(prefix))):
        problems = _operation_problems(OPENAPI[prefix], route, exchange)
    else:
        route, problems = (exchange.route or exchange.path).removeprefix(prefix or ""), ["the route is unknown"]
    return {f"{service} {exchange.method} {route}: {problem}" for problem in problems}


def frame_problems(frame):
    name, side = ASYNCAPI[frame.path], "command" if frame.from_client else "message"
    operations = _load(name)["operations"].values()
    schemas = [
        _resolved(name, _resolved(name, message)["payload"])
        for operation in operations
        if (operation["action"] == "receive") == frame.from_client
        for message in operation["messages"]
    ]
    problems = set()
    for content in frame.content if isinstance(frame.content, list) else [frame.content]:
        kind, fitting = _kind(content), [schema for schema in schemas if _is_tagged(schema, content)]
        found = min((set(_schema_problems(name, each, content, side)) for each in fitting), key=len, default=None)
        found = {f"the {side} is unknown"} if found is None else found
        problems |= {f"{name.partition('/')[0]} socket {kind}: {problem}" for problem in found}
    return problems


def _kind(content):
    return next((content[tag] for tag in MESSAGE_TAGS if tag in content), "?") if isinstance(content, dict) else content


def _is_tagged(schema, content):
    if not isinstance(content, dict):
        return schema.get("const") == content
    tags = (schema.get("properties", {}).get(tag, {}) for tag in MESSAGE_TAGS if tag in content)
    return any(_kind(content) in tag.get("enum", [tag.get("const")]) for tag in tags)


def _route(name, method, path):
    """A route without placeholders outranks one with them."""
    routes = [
        route
        for route, operations in _load(name)["paths"].items()
        if method.lower() in operations and re.fullmatch(re.sub("{.*?}", "[^/]+", route), path)
    ]
    return min(routes, key=lambda route: route.count("{"), default=None)


def _operation_problems(name, route, exchange):
    spec = _load(name)
    operation = spec["paths"][route][exchange.method.lower()]
    parameters = [_resolved(name, row) for row in operation.get("parameters", [])]
    yield from _query_problems(name, {row["name"]: row for row in parameters if row["in"] == "query"}, exchange.query)

    schemes = spec["components"].get("securitySchemes", {})
    headers = {key: scheme.get("name", "Authorization") for key, scheme in schemes.items()}
    ways_in = operation.get("security", spec.get("security", []))
    if ways_in and not any(all(headers[key] in exchange.headers for key in way) for way in ways_in):
        yield "the request is not signed"

    if schema := _json_schema(name, operation.get("requestBody")):
        yield from _schema_problems(name, schema, exchange.body, "body")
    elif exchange.body is not None:
        yield "body is unknown"

    if exchange.status is None:
        return
    responses = operation["responses"]
    if not (response := responses.get(str(exchange.status), responses.get("default"))):
        yield f"status {exchange.status} is unknown"
    elif schema := _json_schema(name, response):
        place = "reply" if exchange.status < 300 else f"reply {exchange.status}"
        yield from _schema_problems(name, schema, exchange.reply, place)


def _query_problems(name, parameters, query):
    values = {}
    for key in query:
        parameter, texts = parameters.get(key, {}), query.getlist(key)
        schema = _resolved(name, parameter.get("schema", {}))
        schema = schema.get("else", schema)
        if schema.get("type") == "array":
            texts = texts if parameter.get("explode", True) else ",".join(texts).split(",")
            values[key] = [_typed(_resolved(name, schema["items"]), text) for text in texts]
        else:
            values[key] = _typed(schema, texts[0]) if len(texts) == 1 else texts
    schema = {
        "properties": {key: row["schema"] for key, row in parameters.items()},
        "required": [key for key, row in parameters.items() if row.get("required")],
    }
    return _schema_problems(name, schema, values, "query")


def _typed(schema, text):
    if schema.get("type") in ("integer", "number", "boolean"):
        with suppress(ValueError):
            return json.loads(text)
    return text


def _json_schema(name, holder):
    return _resolved(name, holder or {}).get("content", {}).get("application/json", {}).get("schema")


def _known_properties(validator, properties, instance, schema):
    yield from Draft202012Validator.VALIDATORS["properties"](validator, properties, instance, schema)
    if isinstance(instance, dict) and not schema.get("additionalProperties"):
        yield from (ValidationError("is unknown", path=[key]) for key in instance.keys() - properties.keys())


def _required(validator, required, instance, schema):
    if isinstance(instance, dict):
        yield from (ValidationError("is missing", path=[key]) for key in required if key not in instance)


Validator = validators.extend(Draft202012Validator, {"properties": _known_properties, "required": _required})
formats = FormatChecker(["uuid", "date"])
formats.checks("date-time", ValueError)(
    lambda text: not isinstance(text, str) or (text[10:11] == "T" and datetime.fromisoformat(text).tzinfo)
)


def _schema_problems(name, schema, value, place):
    validator = Validator(schema | {"components": _load(name)["components"]}, format_checker=formats)
    for error in validator.iter_errors(value):
        path = "".join(f".{step}" for step in error.absolute_path if isinstance(step, str))
        if error.validator in ("properties", "required"):
            yield f"{place}{path} {error.message}"
        else:
            # A value that varies from run to run would make each occurrence another problem.
            shown = f" with {error.instance!r}" if error.validator in ("enum", "const") else ""
            yield f"{place}{path} breaks {error.validator}{shown}"


def _resolved(name, node):
    while "$ref" in node:
        steps, node = node["$ref"].split("/")[1:], _load(name)
        for step in steps:
            node = node[step]
    return node


@cache
def _load(name):
    text = (SPECS / name).read_text(encoding="utf-8")
    return _as_json_schema(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def _as_json_schema(node):
    """OpenAPI 3.0 writes `nullable`, which JSON Schema does not know."""
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _as_json_schema(value) for key, value in node.items()}
    return {"if": {"type": "null"}, "else": schema} if node.get("nullable") is True else schema
