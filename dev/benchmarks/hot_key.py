#!/usr/bin/env python3
"""One key is half the traffic: counts the busiest backend's share, and other keys' requests that leave their owner."""

import argparse
import asyncio
import contextlib
import random
from collections import Counter

from harness.client import in_parallel, sessions, visit_all
from harness.gateway import Gateway, ring, route
from harness.lab import HOST, Lab, run
from harness.peers import HAProxy
from harness.report import progress, table
from harness.servers import Registry

BACKENDS = 10
CONCURRENT = 64
OTHER_KEYS = 1_000
WORK_SECONDS = 0.05
MOST_BUSIEST = 0.15
MOST_DISPLACED = 0.02


class SlowBackend:
    """Takes a while over each request, so that requests queue here and not in the gateway. /owner is answered at once."""

    draining = False
    weight = 1
    version = "v1"

    def __init__(self, lab, name):
        self.name = name
        self.port = lab.port()

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            while True:
                if b"/owner" not in await reader.readuntil(b"\r\n\r\n"):
                    await asyncio.sleep(WORK_SECONDS)
                writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(self.name)}\r\n\r\n{self.name}".encode())


async def measure(port, path, hot_share, requests):
    """The busiest backend's share of all requests, and the share of the other keys' requests off their owner."""
    hot, *others = users = sessions("user", 1 + OTHER_KEYS)
    await visit_all(port, f"{path}/owner", users, connections=1)  # one at a time, so no bound applies
    owners = {user.key: user.backend for user in users}
    choices = random.Random(1)
    order = [hot if choices.random() < hot_share else choices.choice(others) for _ in range(requests)]
    served, displaced = Counter(), []

    async def visit(connection, user):
        backend = await user.visit(connection, f"{path}/work")
        served[backend] += 1
        if user is not hot:
            displaced.append(backend != owners[user.key])

    await in_parallel(port, order, visit, CONCURRENT)
    return max(served.values()) / requests, sum(displaced) / len(displaced)


async def main(options):
    with Lab() as lab:
        backends = [SlowBackend(lab, f"backend-{number}") for number in range(BACKENDS)]
        for backend in backends:
            await asyncio.start_server(backend.serve, HOST, backend.port)
        registry = await Registry(lab).start()
        registry.publish("app", backends)
        routes = [
            route("bounded", ring(sticky="none", load_factor=1.25), path="/bounded/**"),
            route("unbounded", ring(sticky="none"), path="/unbounded/**"),
        ]
        gateway = await Gateway(lab, "gateway", routes, registry).start()
        haproxy = await HAProxy(lab, "haproxy", "haproxy-bounded.cfg", backends).start()

        results = {}
        for name, server, path in (
            ("`Ring`, no `load-factor`", gateway, "/unbounded"),
            ("`Ring`, `load-factor: 1.25`", gateway, "/bounded"),
            ("HAProxy, `hash-balance-factor 125`", haproxy, ""),
        ):
            progress(name)
            results[path] = name, *[await measure(server.port, path, share, options.requests) for share in (0.5, 0)]
    await asyncio.sleep(0.1)  # lets the backends see their connections close

    table(
        ["", "hot key: busiest backend", "hot key: others off their owner", "no hot key: busiest", "no hot key: off"],
        ([name, *(f"{share:.1%}" for share in hot + even)] for name, hot, even in results.values()),
    )
    _, (busiest, displaced), _ = results["/bounded"]
    return busiest <= MOST_BUSIEST and displaced <= MOST_DISPLACED


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=5_000, help="requests in each case")
    run(main(parser.parse_args()))
