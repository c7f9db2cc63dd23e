"""A route for each tool."""

from collections.abc import Callable
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from mcp_gateway.calls.registry import ANONYMOUS_TOOLSETS
from mcp_gateway.calls.tool import Tool
from mcp_gateway.rest.base import Endpoint
from mcp_gateway.rest.idempotency import with_order_key
from mcp_gateway.rest.openapi import documented


def tool_view(tool: Tool) -> Callable[..., Any]:
    class CallTool(Endpoint):
        @documented(
            tool.name,
            "tools",
            tool.reply,
            body=tool.arguments,
            idempotent=tool.places_orders,
            public=any(tool.name in names for names in ANONYMOUS_TOOLSETS.values()),
            description=tool.description,
        )
        def post(self, request: Request) -> Response:
            return self.call(tool.name, with_order_key(request, self.body()) if tool.places_orders else self.body())

    return CallTool.as_view()
