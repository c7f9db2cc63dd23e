"""Polymarket's dead-man switch."""

from uuid import uuid4

from pydantic import BaseModel, ValidationError
from starlette.responses import Response

from predmarket.sandbox.polymarket.clob import CLOB
from predmarket.sandbox.polymarket.trading.auth import authenticate
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, json_response


class Sent(BaseModel):
    heartbeat_id: str


def heartbeat(call: Call) -> Response:
    authenticate(call)
    try:
        sent = Sent.model_validate_json(call.body).heartbeat_id
    except ValidationError:
        raise Refusal(400, "Invalid heartbeat payload") from None
    matcher, api_key = call.world.matcher, call.headers["POLY_API_KEY"]
    if (last := matcher.heartbeats.get(api_key)) and sent != last.id:
        return json_response({"error": "Invalid Heartbeat ID", "heartbeat_id": last.id}, 400)
    matcher.note_heartbeat(api_key, next_id := str(uuid4()))
    return json_response({"heartbeat_id": next_id})


ROUTES: Routes = {("POST", CLOB + "/v1/heartbeats"): heartbeat}
