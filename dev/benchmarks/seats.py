#!/usr/bin/env python3
"""Keeps 100 sessions of heavy-tailed length alive through a scale-out, and counts what the busiest backend holds."""

import argparse
import asyncio
import contextlib
import itertools
import random
import time
from collections import Counter, defaultdict
from statistics import mean

from harness.client import KEY_HEADER, Connection
from harness.gateway import Gateway, peers, ring, route
from harness.lab import HOST, Lab, RunError, run
from harness.peers import HAProxy
from harness.report import progress, table
from harness.servers import Registry

LIVE = 100
BEFORE, AFTER = 10, 12
SHORTEST, TAIL, LONGEST = 1.0, 1.3, 120  # a session's seconds, by Pareto's law
MOST_BUSIEST = 1.15
CONTENDERS = {"least": "`placement: least-sessions`", "ring": "The ring", "haproxy": "HAProxy, `leastconn` and a stick table"}


class CountingBackend:
    """Takes as long as the path says, and counts each contender's sessions and requests."""

    draining = False
    weight = 1
    version = "v1"

    def __init__(self, lab, name):
        self.name = name
        self.port = lab.port()
        self.sessions = defaultdict(set)
        self.in_flight = Counter()

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                release = await self._work(*path.split("/")[1:]) if path.count("/") == 3 else ""
                writer.write(f"HTTP/1.1 200 OK\r\n{release}Content-Length: {len(self.name)}\r\n\r\n{self.name}".encode())

    async def _work(self, contender, session, seconds):
        if seconds == "end":
            self.sessions[contender].discard(session)
            return "Ring-Release: true\r\n"
        self.sessions[contender].add(session)
        self.in_flight[contender] += 1
        await asyncio.sleep(float(seconds))
        self.in_flight[contender] -= 1
        return ""


async def user(contender, proxies, number, backends, moved):
    """One session after another, which works half of its time. Every contender gets the same ones."""
    connections = [Connection(proxy.port) for proxy in proxies]
    for count in itertools.count():
        key = f"{number}-{count}"
        draws = random.Random(key)
        end = time.monotonic() + min(LONGEST, SHORTEST * draws.paretovariate(TAIL))
        homes = set()

        async def send(step):
            response = await draws.choice(connections).send(f"/{contender}/{key}/{step}", {KEY_HEADER: key})
            homes.add(response.body)
            if response.status != 200:
                raise RunError(f"{contender} answered {response.status}.")

        while not homes or time.monotonic() < end:
            await asyncio.sleep(draws.expovariate(4) if homes else 0)
            await send(f"{0.02 + draws.expovariate(4):.3f}")
        await send("end")
        if len(homes) > 1:
            moved[contender] += 1
            for backend in backends:
                backend.sessions[contender].discard(key)


async def watch(backends, seconds):
    """For each contender, the busiest backend over the mean: in sessions and in requests, averaged over the time."""
    samples = defaultdict(list)
    for _ in range(10 * seconds):
        await asyncio.sleep(0.1)
        for name in CONTENDERS:
            held = [len(backend.sessions[name]) for backend in backends], [backend.in_flight[name] for backend in backends]
            samples[name].append([max(counts) / mean(counts) for counts in held])
    return {name: [mean(column) for column in zip(*rows)] for name, rows in samples.items()}


async def main(options):
    with Lab() as lab:
        backends = [CountingBackend(lab, f"backend-{number}") for number in range(AFTER)]
        for backend in backends:
            await asyncio.start_server(backend.serve, HOST, backend.port)
        registry = await Registry(lab).start()
        routes = [route(name, ring(), uri=f"lb://{name}", path=f"/{name}/**") for name in ("least", "ring")]
        haproxies = [HAProxy(lab, f"haproxy-{number}", "haproxy-leastconn.cfg", backends) for number in range(2)]

        async def publish(listed):
            for name in ("least", "ring"):
                registry.publish(name, listed)
            for haproxy in haproxies:
                await haproxy.publish(dict.fromkeys(listed, 1))

        await publish(backends[:BEFORE])
        for haproxy in haproxies:
            haproxy.peers = haproxies
            await haproxy.start()
        least = {"gateway.ring.services.least.placement": "least-sessions"}
        gateways = [
            await Gateway(lab, f"gateway-{number}", routes, registry, settings=own | least).start()
            for number, own in enumerate(peers(lab, 2))
        ]
        moved = Counter()
        async with asyncio.TaskGroup() as group:
            users = [
                group.create_task(user(name, haproxies if name == "haproxy" else gateways, number, backends, moved))
                for name in CONTENDERS
                for number in range(LIVE)
            ]
            await asyncio.sleep(10)
            progress(f"{BEFORE} backends")
            before = await watch(backends[:BEFORE], options.seconds)
            progress(f"{AFTER} backends")
            await publish(backends)
            after = await watch(backends, options.seconds)
            for task in users:
                task.cancel()

    table(
        ["busiest over the mean", "sessions", "sessions from the scale-out on", "in flight", "in flight from the scale-out on", "moved"],
        (
            [label, *(f"{phase[name][kind]:.2f}" for kind in (0, 1) for phase in (before, after)), moved[name]]
            for name, label in CONTENDERS.items()
        ),
    )
    if moved["least"] or moved["ring"]:
        raise RunError("A gateway moved a session.")
    return all(phase["least"][0] <= min(MOST_BUSIEST, phase["ring"][0], phase["haproxy"][0]) for phase in (before, after))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=45, help="the time before the scale-out, and after it")
    run(main(parser.parse_args()))
