"""Backends that hold sessions, the users who have them, and the score that both keep."""

import asyncio
import base64
import contextlib
import hashlib
import itertools
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field

from .client import KEY_HEADER, Connection
from .lab import HOST

SESSION_COOKIE = "SID"
ROOMS = "/rooms"
SLOW_SECONDS = 1
TURNOVER = 0.05  # the chance that a user leaves after a request, and a new one comes
IDLE_CONNECTIONS = 8  # to each gateway

_SESSION_ID = re.compile(rf"(?im)^cookie:.*\b{SESSION_COOKIE}=([^;\r]+)")
_SOCKET_KEY = re.compile(r"(?im)^sec-websocket-key: *(\S+)")
_ROOM = re.compile(rf"(?im)^{KEY_HEADER}: *(\S+)")
_REQUEST_ID = re.compile(r"(?im)^x-request-id: *(\d+)")


@dataclass
class Score:
    """One event on one path. A session is known by its id, and counts once however often it is missed."""

    began: float = field(default_factory=time.monotonic)
    requests: int = 0
    failures: Counter = field(default_factory=Counter)
    lost: set = field(default_factory=set)  # although their instance lived
    asked: set = field(default_factory=set)  # moved because the operator said so
    died: set = field(default_factory=set)  # with their instance
    recovery: float = 0  # seconds from the beginning to the end of the last failed or slow request
    over: bool = False  # a loss or a failure still counts then, but a slow request is no longer the event's

    @property
    def failed(self):
        return self.failures.total()

    def count(self, failure, began):
        self.requests += 1
        if failure:
            self.failures[failure] += 1
        if failure or (not self.over and time.monotonic() - began > SLOW_SECONDS):
            self.recovery = time.monotonic() - self.began


class Ledger:
    """Where backends and users report."""

    def __init__(self, paths):
        self.paths = paths
        self.issuers = {}
        self.turn_page()

    def turn_page(self):
        """Each path's score from now on."""
        self.scores = {path: Score() for path in self.paths}
        return self.scores

    def lacks(self, path, session):
        score, issuer = self.scores[path], self.issuers.get(session)
        if issuer and issuer.evacuated:
            score.asked.add(session)
        elif issuer and (issuer.hung or session not in issuer.sessions):
            score.died.add(session)
        else:
            score.lost.add(session)


class SessionBackend:
    """Keeps sessions in memory. Like a servlet container, it answers an id that it lacks by starting a new session."""

    weight = 1

    def __init__(self, lab, name, ledger, version="v1"):
        self.name = name
        self.port = lab.port()
        self.version = version
        self.sessions = set()
        self.draining = False
        self.evacuated = False  # the operator wants its sessions elsewhere by now
        self.hung = False  # silent for so long that it counts as lost
        self.stuck = False  # it answers checks and probes, and nothing else
        self.behind_sidecar = False  # it is dead, and everything gets a 503
        self.first_tries = None  # "500" or "reset": what each request gets the first time that it comes
        self._tried = set()
        self._ledger = ledger
        self._numbers = itertools.count()
        self._awake = asyncio.Event()
        self._handlers = set()

    async def start(self):
        self._awake.set()
        self._server = await asyncio.start_server(self._accept, HOST, self.port, backlog=1024)
        return self

    def kill(self):
        self.sessions.clear()
        self._close()

    def _close(self):
        self._server.close()
        for handler in self._handlers:
            handler.cancel()

    async def refuse(self, seconds):
        """It keeps its sessions."""
        self._close()
        await asyncio.sleep(seconds)
        await self.start()

    async def die_behind_sidecar(self):
        self.kill()
        self.behind_sidecar = True
        await self.start()

    async def pause(self, seconds):
        """As in a stopped process, connections are accepted and requests wait."""
        self._awake.clear()
        await asyncio.sleep(seconds)
        self._awake.set()

    async def fail_first_tries(self, how, seconds):
        self.first_tries = how
        await asyncio.sleep(seconds)
        self.first_tries = None
        self._tried.clear()

    def _accept(self, reader, writer):
        handler = asyncio.create_task(self._serve(reader, writer))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.remove)
        handler.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            while True:
                request = (await reader.readuntil(b"\r\n\r\n")).decode()
                await self._awake.wait()
                path = request.split(" ", 2)[1]
                if self.stuck and path in self._ledger.paths and not request.startswith("OPTIONS"):
                    await reader.read()
                    return
                if path == ROOMS and not self.behind_sidecar:
                    return await self._host_room(request, reader, writer)
                writer.write(self._answer(path, request).encode())

    async def _host_room(self, request, reader, writer):
        """A room is where its latest member joined. Each message is answered with the backend's name."""
        room = _ROOM.search(request)[1]
        if room in self._ledger.issuers and (self._ledger.issuers[room] is not self or room not in self.sessions):
            self._ledger.lacks(ROOMS, room)
        self._ledger.issuers[room] = self
        self.sessions.add(room)
        digest = hashlib.sha1(f"{_SOCKET_KEY.search(request)[1]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        fields = f"Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {base64.b64encode(digest).decode()}"
        writer.write(f"HTTP/1.1 101 Switching Protocols\r\n{fields}\r\n\r\n".encode())
        while (head := await reader.readexactly(2))[0] == 0x81:
            await reader.readexactly(4 + (head[1] & 0x7F))
            await self._awake.wait()
            if not self.stuck:
                writer.write(bytes([0x81, len(self.name)]) + self.name.encode())

    def _answer(self, path, request):
        if self.behind_sidecar:
            return self._response("503 Service Unavailable")
        if path not in self._ledger.paths or request.startswith("OPTIONS"):  # a health check or a probe
            return self._response("200 OK")
        if self.first_tries and (number := _REQUEST_ID.search(request)[1]) not in self._tried:
            self._tried.add(number)
            if self.first_tries == "reset":
                raise ConnectionResetError
            return self._response("500 Internal Server Error")
        if sent := _SESSION_ID.search(request):
            if sent[1] in self.sessions:
                return self._response("200 OK")
            self._ledger.lacks(path, sent[1])
        session = f"{next(self._numbers)}.{self.name}"
        self.sessions.add(session)
        self._ledger.issuers[session] = self
        return self._response("200 OK", f"Set-Cookie: {SESSION_COOKIE}={session}; Path=/\r\n")

    def _response(self, status, fields=""):
        return f"HTTP/1.1 {status}\r\n{fields}Content-Length: {len(self.name)}\r\n\r\n{self.name}"


@dataclass
class User:
    key: str
    cookies: dict = field(default_factory=dict)
    backend: str = None


class Crowd:
    """Users who each make a request at a steady interval, one at a time, and keep their cookies."""

    def __init__(self, ledger, gateways, interval, patience, seed):
        self.users = []
        self.leaving = ()  # the names of the backends whose users make one more request, and leave
        self._ledger = ledger
        self._interval = interval
        self._patience = patience
        self._random = random.Random(seed)
        self.out_of_service = None
        self._idle = {gateway: [] for gateway in gateways}
        self._in_flight = set()
        self._numbers = itertools.count()
        self._tasks = []

    def add(self, count, path, gateways):
        """Users of one path, whose requests go to these gateways in turn."""
        for _ in range(count):
            self.users.append(None)
            choices = random.Random(self._random.random())
            self._tasks.append(asyncio.create_task(self._live(len(self.users) - 1, path, gateways, choices)))

    def on(self, backend):
        """How many users had their last answer from this backend."""
        return sum(user.backend == backend.name for user in self.users)

    async def settle(self):
        """Returns when the requests that are under way have ended."""
        waiting = set(self._in_flight)
        while waiting & self._in_flight:
            await asyncio.sleep(0.05)
        for task in self._tasks:
            if task.done():
                task.result()

    @contextlib.contextmanager
    def waiting(self):
        """Counts a request as under way, and yields its number."""
        number = next(self._numbers)
        self._in_flight.add(number)
        yield number
        self._in_flight.remove(number)

    @contextlib.asynccontextmanager
    async def without(self, gateway):
        """As the load balancer in front of the gateways would arrange, around a restart."""
        self.out_of_service = gateway
        await self.settle()
        yield
        self.out_of_service = None

    async def stop(self):
        await self.settle()
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _live(self, place, path, gateways, choices):
        phase = choices.uniform(0, self._interval)
        names = (f"user-{place}-{number}" for number in itertools.count())
        user = self.users[place] = User(next(names))
        for turn in itertools.count(place):
            await asyncio.sleep((phase - time.monotonic()) % self._interval)
            serving = [gateway for gateway in gateways if gateway is not self.out_of_service]
            await self._visit(user, path, serving[turn % len(serving)])
            if choices.random() < TURNOVER or user.backend in self.leaving:
                user = self.users[place] = User(next(names))

    async def _visit(self, user, path, gateway):
        score, began = self._ledger.scores[path], time.monotonic()
        headers = {KEY_HEADER: user.key}
        if user.cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in user.cookies.items())
        idle = self._idle[gateway]
        connection = idle.pop() if idle else Connection(gateway.port, self._patience)
        with self.waiting() as number:
            try:
                response = await connection.send(path, headers | {"X-Request-Id": number})
                user.cookies |= response.cookies
                failure = None if response.status == 200 else f"status {response.status}"
            except OSError as error:
                failure = str(error)
        if len(idle) < IDLE_CONNECTIONS:
            idle.append(connection)
        else:
            connection.close()

        score.count(failure, began)
        if not failure:
            user.backend = response.body
