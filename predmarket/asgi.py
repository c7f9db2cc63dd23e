"""The ASGI application: MCP and Django behind one port."""

import asyncio
import logging
import os
from typing import Any

import django
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.core.signals import request_finished
from django.db import OperationalError, connections
from django.db.backends.signals import connection_created
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from core.concurrency import right_of_way
from mcp_gateway.bounds import Bounded
from predmarket.middleware import Observed

logger = logging.getLogger(__name__)


# Served from where they are installed, so there is nothing to collect. The first that has a file wins.
STATIC_PACKAGES = (
    *("dashboard", "unfold", "django.contrib.admin"),
    *("allauth.account", "allauth.mfa", "django_htmx", "drf_spectacular_sidecar"),
)
HALT_PATHS = ("/api/v1/halts", "/api/v1/halts/", "/t/{tenant}/risk/halt/", "/admin/trading/deploymenthalt/add/")


class Site(ASGIHandler):
    """Django, with all of a request's middleware and its view in one call to a thread.

    Otherwise each middleware is a call of its own. Every one waits its turn on a busy machine, and a hang-up between
    two of them aborts the request, be it a halt or the first click of a double click.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        handling = asyncio.ensure_future(sync_to_async(self.get_response)(request))
        try:
            return await asyncio.shield(handling)
        finally:
            await handling


@receiver(request_finished, sender=Site)
def _close_connections(**_: Any) -> None:
    """A request's thread ends with it, so its connection to SQLite would stay open until it is collected."""
    connections.close_all()


class Urgent:
    """Serves a request with the right of way."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        connection_created.connect(right_of_way.observe)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with right_of_way.claimed() as end:
            asyncio.get_running_loop().call_later(right_of_way.HOLD_SECONDS, end)
            await self._app(scope, receive, send)


class Assets(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        """Serve a file that browsers must revalidate, or they would keep an old one after an upgrade."""
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


async def database_failed(request: Request, error: Exception) -> Response:
    """Answer 503 to a database error. Only a key's check lets one through, so the call had no effect."""
    logger.error("The database failed: %s", str(error).partition("\n")[0])
    body = {"error": "unavailable", "reason": "The database is not answering. Try again.", "retryable": True}
    return JSONResponse(body, 503, {"Retry-After": "2"})


def create_app() -> ASGIApp:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "predmarket.settings")
    django.setup(set_prefix=False)
    site: Any = Site()
    # These need the apps loaded.
    from mcp_gateway.mcp.endpoint import Endpoint
    from mcp_gateway.rest import wait
    from predmarket.ops import health

    mcp = Endpoint()
    paths = ("/mcp", "/mcp/", "/t/{tenant}/mcp", "/t/{tenant}/mcp/")
    app = Starlette(
        routes=[
            *(Route(path, mcp) for path in paths),
            *(Route(path, wait.WaitRoute(site)) for path in wait.PATHS),
            *(Route(path, Urgent(site), methods=["POST"]) for path in HALT_PATHS),
            *health.ROUTES,
            Mount("/static", Assets(packages=[(name, "static") for name in STATIC_PACKAGES])),
            Mount("", site),
        ],
        middleware=[Middleware(Bounded)],
        lifespan=lambda _: mcp.running(),
        exception_handlers={OperationalError: database_failed},
    )
    return Observed(app)
