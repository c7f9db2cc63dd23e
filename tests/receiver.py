"""A webhook's endpoint, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes
    port: int

    @property
    def json(self):
        return json.loads(self.body)

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) < length:
            return
        self.server.received.append(Received(self.path, dict(self.headers), body, self.client_address[1]))
        answer = self.server.answers.pop(0) if self.server.answers else self.server.usual
        if callable(answer):
            answer(self)
        else:
            self.answer(*answer if isinstance(answer, tuple) else [answer])

    def answer(self, status, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": "0", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """It gives its `answers` in turn, then the `usual`: a status, one with headers, or a function of the handler."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.received, self.answers, self.usual, self.closing = [], [], 200, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cr3t-path"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()

    @property
    def ids(self):
        return [each.headers["webhook-id"] for each in self.received]
