"""A small keep-alive HTTP client. The standard library's would cost more CPU than the gateway under test."""

import asyncio
import json
import time
from dataclasses import dataclass

from .lab import HOST, RunError

KEY_HEADER = "X-User-Id"
TIMEOUT_SECONDS = 30


@dataclass
class Response:
    status: int
    headers: dict
    body: str
    cookies: dict  # those that it sets


class Connection:
    def __init__(self, port, timeout=TIMEOUT_SECONDS):
        self.port = port
        self._timeout = timeout
        self._reader = self._writer = None

    async def send(self, path, headers=None, method="GET", body=""):
        """Raises OSError when there is no whole answer."""
        fields = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
        request = f"{method} {path} HTTP/1.1\r\nHost: {HOST}\r\n{fields}\r\n{body}".encode()
        try:
            async with asyncio.timeout(self._timeout):
                return await self._read(await self._first_line(request))
        except (OSError, asyncio.IncompleteReadError) as error:
            self.close()
            raise ConnectionError(repr(error)) from error

    def close(self):
        if self._writer:
            self._writer.close()
        self._reader = self._writer = None

    async def _first_line(self, request):
        if self._writer:
            try:
                self._writer.write(request)
                return await self._reader.readuntil(b"\r\n")
            except (ConnectionError, asyncio.IncompleteReadError):
                # A server may close a kept-alive connection at any time, and every HTTP client then opens another.
                self.close()
        self._reader, self._writer = await asyncio.open_connection(HOST, self.port)
        self._writer.write(request)
        return await self._reader.readuntil(b"\r\n")

    async def _read(self, status_line):
        lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
        fields = [(name.lower(), value.strip()) for name, _, value in (line.partition(":") for line in lines)]
        headers = dict(fields)
        cookies = dict(value.split(";")[0].split("=", 1) for name, value in fields if name == "set-cookie")
        body = await self._reader.readexactly(int(headers.get("content-length", 0)))
        if headers.get("transfer-encoding") == "chunked":
            size = None
            while size != 0:
                size = int(await self._reader.readuntil(b"\r\n"), 16)
                body += (await self._reader.readexactly(size + 2))[:-2]
        if headers.get("connection") == "close":
            self.close()
        return Response(int(status_line.split()[1]), headers, body.decode(), cookies)


async def fetch(port, path, headers=None, method="GET", body=""):
    connection = Connection(port)
    try:
        return await connection.send(path, headers, method, body)
    finally:
        connection.close()


async def actuator(port, path, post=None, status=200):
    """The JSON under /actuator, from a GET or from a POST of this JSON."""
    body = json.dumps(post) if post else ""
    headers = {"Accept": "application/json", "Content-Type": "application/json", "Content-Length": len(body)}
    response = await fetch(port, f"/actuator/{path}", headers, "POST" if post else "GET", body)
    if response.status != status:
        raise RunError(f"/actuator/{path} answered {response.status}, not {status}: {response.body[:500]}")
    return json.loads(response.body)


@dataclass
class Session:
    """One user, who sends its key and keeps the gateway's cookie."""

    key: str
    cookie: str = None
    backend: str = None

    def headers(self):
        return {KEY_HEADER: self.key} | ({"Cookie": self.cookie} if self.cookie else {})

    async def visit(self, connection, path="/"):
        """The name of the backend that answered. Raises OSError for anything but a 200."""
        response = await connection.send(path, self.headers())
        if response.status != 200:
            raise ConnectionError(f"status {response.status}")
        if "set-cookie" in response.headers:
            self.cookie = response.headers["set-cookie"].split(";")[0]
        self.backend = response.body
        return self.backend


def sessions(prefix, count):
    return [Session(f"{prefix}-{number}") for number in range(count)]


async def in_parallel(port, items, action, connections=16):
    """Awaits action(connection, item) for each item, on this many connections."""
    remaining = iter(items)

    async def work():
        connection = Connection(port)
        try:
            for item in remaining:
                await action(connection, item)
        finally:
            connection.close()

    await asyncio.gather(*(work() for _ in range(connections)))


async def visit_all(port, path, users, connections=16):
    await in_parallel(port, users, lambda connection, user: user.visit(connection, path), connections)


class Pace:
    """Spaces requests to a rate. After a stall it makes up at most one second."""

    def __init__(self, per_second):
        self._interval = 1 / per_second
        self._due = time.monotonic()

    async def wait(self):
        now = time.monotonic()
        self._due = max(self._due, now - 1) + self._interval
        if self._due > now:
            await asyncio.sleep(self._due - now)
