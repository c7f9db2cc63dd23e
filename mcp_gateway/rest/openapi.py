"""Describing routes for OpenAPI from the same models that read their input and write their replies."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import BaseModel

from mcp_gateway.calls.arguments import Arguments
from mcp_gateway.calls.statuses import ERROR_STATUSES
from mcp_gateway.rest.base import Error

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "maxLength": 200},
    OpenApiParameter.HEADER,
    description="A repeated key gets the first answer; with other contents it is refused.",
)


def documented[View: Callable[..., Any]](
    operation: str,
    tag: str,
    reply: type[BaseModel] | None,
    *,
    status: int = 200,
    query: type[Arguments] | None = None,
    body: type[Arguments] | None = None,
    idempotent: bool = False,
    public: bool = False,
    description: str | None = None,
) -> Callable[[View], View]:
    """A route with no `reply` model answers with a CSV file."""
    success: dict[Any, Any] = {status: reply} if reply else {(status, "text/csv"): {"type": "string"}}
    fields = query.schema_for_agents()["properties"] if query else {}
    auth: list[Any] = [{"bearer": []}, {}] if public else [{"bearer": []}]
    return extend_schema(
        operation_id=operation,
        summary=operation.replace("_", " ").capitalize(),
        tags=[tag],
        description=description,
        auth=auth,
        parameters=[
            *(OpenApiParameter(name, schema) for name, schema in fields.items()),
            *[IDEMPOTENCY_KEY] * idempotent,
        ],
        request={"application/json": body.schema_for_agents()} if body else None,
        responses=success | dict.fromkeys(ERROR_STATUSES, OpenApiResponse(Error, "Refused")),
    )


def without_aliases(endpoints: list[tuple[str, str, str, Any]]) -> list[tuple[str, str, str, Any]]:
    """Leave out of the schema each route's alias with a trailing slash."""
    return [endpoint for endpoint in endpoints if not endpoint[0].endswith("/")]
