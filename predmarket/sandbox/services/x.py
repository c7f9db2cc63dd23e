"""The one route of the X API that is read. A token that starts with "sandbox" works."""

import time

from starlette.responses import Response

from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row, json_response

API = "/x"
WINDOW_SECONDS, CALLS_PER_WINDOW = 900, 50


def error_body(refusal: Refusal) -> Row:
    return {"title": refusal.message, "status": refusal.status}


def usage(call: Call) -> Response:
    if not call.headers.get("Authorization", "").startswith("Bearer sandbox"):
        raise Refusal(401, "Unauthorized")
    rate = {"limit": CALLS_PER_WINDOW, "remaining": CALLS_PER_WINDOW - 1, "reset": int(time.time()) + WINDOW_SECONDS}
    data = {"project_cap": "15000", "project_usage": "1200", "cap_reset_day": 19}
    return json_response({"data": data}, headers={f"x-rate-limit-{name}": str(value) for name, value in rate.items()})


ROUTES: Routes = {("GET", API + "/2/usage/tweets"): usage}
