"""The `x402` package's own facilitator on loopback. Signatures are really checked; the token is simulated."""

import json
import logging
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self, cast

from pydantic import BaseModel
from x402 import x402FacilitatorSync
from x402.mechanisms.evm.exact import register_exact_evm_facilitator
from x402.schemas import PaymentError, PaymentPayload, PaymentRequirements
from x402.schemas.v1 import PaymentPayloadV1, PaymentRequirementsV1

from predmarket.sandbox.services.stablecoin import NETWORK, Token

OPERATOR_WALLET = "0x" + "11" * 20
# It warns of each payment that it refuses.
logging.getLogger("x402.mechanisms.evm.exact.facilitator").setLevel(logging.ERROR)


class Facilitator(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.token = Token()
        self.requests: Counter[str] = Counter()
        # By path. "down" does nothing and answers 503; "silent" does the work and never answers.
        self.faults: dict[str, Literal["down", "silent"]] = {}
        self.core = register_exact_evm_facilitator(x402FacilitatorSync(), cast(Any, self.token), NETWORK)

    def settings(self) -> dict[str, str]:
        """The environment that has Predmarket sell through this facilitator."""
        return {
            "X402_FACILITATOR_URL": f"http://127.0.0.1:{self.server_port}",
            "X402_NETWORK": "base-sepolia",
            "X402_OPERATOR_WALLET": OPERATOR_WALLET,
        }

    def answer(self, path: str, request: Any) -> BaseModel:
        messages: tuple[Any, Any] = (
            (PaymentPayloadV1(**request["paymentPayload"]), PaymentRequirementsV1(**request["paymentRequirements"]))
            if request["x402Version"] == 1
            else (PaymentPayload(**request["paymentPayload"]), PaymentRequirements(**request["paymentRequirements"]))
        )
        return self.core.verify(*messages) if path == "/verify" else self.core.settle(*messages)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], name="predmarket-facilitator", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Facilitator

    def do_GET(self) -> None:
        if self.path == "/supported":
            self._reply(self.server.core.get_supported())
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        self.server.requests[self.path] += 1
        fault = self.server.faults.get(self.path)
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path not in ("/verify", "/settle") or fault == "down":
                self.send_error(503 if fault else 404)
                return
            answer = self.server.answer(self.path, json.loads(body))
        except (ValueError, LookupError, TypeError, PaymentError):
            self.send_error(400, "Not an x402 request for this network")
        else:
            if fault != "silent":
                self._reply(answer)

    def log_message(self, *_: Any) -> None:
        pass

    def _reply(self, answer: BaseModel) -> None:
        body = answer.model_dump_json(by_alias=True, exclude_none=True).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
