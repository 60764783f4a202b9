"""A web server on loopback, and a small shop for it to serve."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Hit:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class WebServer:
    """`answer` gives a body, or a status, a body and perhaps headers. Text is HTML, and all else but bytes is JSON."""

    def __init__(self, answer):
        self.answer, self.hits = answer, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [(hit.method, hit.path) for hit in self.hits if hit.method != "GET"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hit = Hit(self.command, parts.path, dict(parse_qsl(parts.query)), dict(self.headers), data)
        self.server.owner.hits.append(hit)
        given = self.server.owner.answer(hit)
        status, body, *headers = given if isinstance(given, tuple) else (200, given)
        media = "text/html" if isinstance(body, str) else "application/json"
        data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": media, **(headers[0] if headers else {})}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(data)

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


ORDERS = [
    {"id": number, "status": "open" if number % 3 else "shipped", "total": number * 10} for number in range(1, 26)
]
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
SHOP = {
    "openapi": "3.0.3",
    "info": {"title": "Shop", "description": "Orders and refunds."},
    "components": {
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
        "schemas": {"Refund": {"properties": {"amount": {"type": "number", "minimum": 1}}, "required": ["amount"]}},
    },
    "paths": {
        "/orders": {
            "get": {
                "operationId": "list_orders",
                "summary": "List orders.",
                "parameters": [
                    {"name": "status", "in": "query", "schema": {"type": "string", "enum": ["open", "shipped"]}},
                    {"name": "cursor", "in": "query", "schema": {"type": "string"}},
                ],
            }
        },
        "/orders/{id}": {"parameters": [_ID], "get": {"operationId": "get_order", "summary": "One order's details."}},
        "/orders/{id}/refunds": {
            "post": {
                "operationId": "refund_order",
                "summary": "Refund an amount.",
                "parameters": [_ID],
                "requestBody": {
                    "required": True,
                    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refund"}}},
                },
            }
        },
    },
}


def shop(hit):
    if hit.path == "/openapi.json":
        return SHOP
    if hit.path == "/orders":
        orders = [order for order in ORDERS if hit.query.get("status", order["status"]) == order["status"]]
        start = int(hit.query.get("cursor", 0))
        return {"orders": orders[start : start + 10], "next_cursor": str(start + 10) if orders[start + 10 :] else None}
    order = next((order for order in ORDERS if str(order["id"]) == hit.path.split("/")[2]), None)
    if not order:
        return 404, {"error": "No such order."}
    return (201, {"refunded": json.loads(hit.body)["amount"]}) if hit.method == "POST" else order
