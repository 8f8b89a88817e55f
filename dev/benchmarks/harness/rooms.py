"""Rooms: several clients with no cookies, who share a key and speak over WebSockets."""

import asyncio
import itertools
import random
import time

from .client import KEY_HEADER
from .lab import HOST
from .sessions import ROOMS

MEMBERS = 3
MESSAGES = 3  # on one socket, after which the member joins again through the other gateway
LIFE = 60  # seconds, after which a room ends and another begins
HANDSHAKE = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="
MESSAGE = b"\x81\x81\0\0\0\0?"


class Member:
    def __init__(self, room, address):
        self.room = room
        self.messages = 0
        self._address = address
        self._reader = self._writer = None

    async def say(self, gateway):
        """The backend's name. If its socket has been closed, it joins again at once, as any client does."""
        if self._writer and self.messages % MESSAGES:
            try:
                return await self._exchange()
            except (OSError, asyncio.IncompleteReadError):
                pass
        self.leave()
        self._reader, self._writer = await asyncio.open_connection(HOST, gateway.port, local_addr=(self._address, 0))
        self._writer.write(f"GET {ROOMS} HTTP/1.1\r\nHost: {HOST}\r\n{KEY_HEADER}: {self.room}\r\n{HANDSHAKE}\r\n\r\n".encode())
        status = (await self._reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        if status != "101":
            raise ConnectionError(f"status {status}")
        return await self._exchange()

    async def _exchange(self):
        self._writer.write(MESSAGE)
        kind, length = await self._reader.readexactly(2)
        if kind != 0x81:
            raise ConnectionError("closed")
        return (await self._reader.readexactly(length)).decode()

    def leave(self):
        if self._writer:
            self._writer.close()
        self._reader = self._writer = None


class Rooms:
    """So many rooms at a time. Like the crowd's users, they avoid a gateway that restarts, and end on a backend that is leaving."""

    def __init__(self, ledger, crowd, gateways, count, interval, patience):
        self._ledger = ledger
        self._crowd = crowd
        self._gateways = gateways
        self._interval = interval
        self._patience = patience
        self._tasks = [asyncio.create_task(self._live(place)) for place in range(count)]

    def stop(self):
        for task in self._tasks:
            if task.done():
                task.result()
            task.cancel()

    async def _live(self, place):
        choices = random.Random(place)
        for number in itertools.count():
            # One address for a room's members is a favour to Traefik, which can hash nothing else.
            room, address = f"room-{place}-{number}", f"127.1.{place}.{1 + number % 250}"
            end = time.monotonic() + choices.uniform(0.5, 1.5) * LIFE
            await asyncio.gather(*(self._stay(Member(room, address), seat, end, choices.random()) for seat in range(MEMBERS)))

    async def _stay(self, member, seat, end, phase):
        await asyncio.sleep(phase * self._interval)
        backend = None
        while time.monotonic() < end and backend not in self._crowd.leaving:
            serving = [gateway for gateway in self._gateways if gateway is not self._crowd.out_of_service]
            score, began, failure = self._ledger.scores[ROOMS], time.monotonic(), None
            with self._crowd.waiting():
                try:
                    async with asyncio.timeout(self._patience):
                        backend = await member.say(serving[(seat + member.messages // MESSAGES) % len(serving)])
                except (OSError, asyncio.IncompleteReadError) as error:
                    failure = repr(error)
                    member.leave()
            score.count(failure, began)
            member.messages += 1
            await asyncio.sleep(self._interval)
        member.leave()
