"""A simulated TAO API that follows its documented auth contract. Like TAO, it guards no route itself."""

import json
import socket
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "token-of-a-member-of-acme"
ORG = "acme"


@dataclass
class Seen:
    method: str
    path: str
    """Decoded, as a Python web framework routes it."""
    query: str
    headers: Message
    body_bytes: int = 0


class TaoServer(ThreadingHTTPServer):
    def __init__(self, address):
        super().__init__(address, _Handler)
        self.requests = []
        """All but the auth calls."""
        self.auth_calls = []
        self.auth_failure = None
        """A status for every auth call, or "hang up"."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def seen(self, path):
        return [request for request in self.requests if request.path == path]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_any(self):
        url = urlsplit(self.path)
        seen = Seen(self.command, unquote(url.path), url.query, self.headers)
        if seen.path in ("/api/v1/auth", "/api/v2/auth"):
            self.server.auth_calls.append(seen)
            self._answer(self.server.auth_failure or self._verdict(), {})
            return
        self.server.requests.append(seen)
        for size in self._body():
            seen.body_bytes += size
        self._answer(200, {"path": seen.path, "bytes": seen.body_bytes})

    do_GET = do_POST = do_DELETE = do_OPTIONS = handle_any  # noqa: N815

    def _verdict(self):
        if self.command != "GET":
            return 405
        if self.headers.get("X-Original-Method") == "OPTIONS":
            return 200
        url = self.headers.get("X-Original-Url", "")
        segments = urlsplit(url).path.split("/")
        org = next(
            (segments[at + 1] for at in (3, 4) if segments[at : len(segments) - 1][:1] == ["orgs"]), None
        )
        if self.headers.get("Authorization") != f"Bearer {TOKEN}" or not org:
            return 401
        return 200 if org == ORG and not url.endswith((":status_update", ":log_update")) else 403

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            yield from self._read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(), 16):
            yield from self._read(size)
            self.rfile.readline()
        self.rfile.readline()

    def _read(self, left):
        while left and (data := self.rfile.read1(min(left, 2**20))):
            left -= len(data)
            yield len(data)

    def _answer(self, status, content):
        self.close_connection = True
        if status == "hang up":
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
