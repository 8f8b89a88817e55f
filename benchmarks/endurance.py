#!/usr/bin/env python3
"""Steady traffic through a gateway with a capped heap, while instances churn and routes refresh."""

import argparse
import asyncio
import itertools
import random
import time
from collections import Counter, deque

from harness.client import Pace, Session, in_parallel
from harness.gateway import RETRY, Gateway, ring, route
from harness.lab import Lab, run
from harness.report import progress, table
from harness.servers import Backend, Redis, Registry

MODES = ("memory", "cookie", "redis", "none")
INSTANCES = 10
STOPS_AFTER = 5  # seconds from leaving the registry
REFRESH_SECONDS = 10
SESSIONS = 2_000
TURNOVER = 0.1
SAMPLES = 10

# A figure is flat if its least value in the last third is at most this much above its greatest in the first third.
TOLERANCE = 1.05


def routes(generation):
    """The lasting routes, and one that each refresh replaces, with its pins and meters."""
    lasting = [route(mode, ring(sticky=mode, ttl="1m"), RETRY) for mode in MODES]
    return lasting + [route(f"passing-{generation}", ring(ttl="1m"), RETRY, path="/passing")]


class Churn:
    """Each step starts an instance on a new port, takes the oldest off the registry, and stops one that left before."""

    def __init__(self, lab, registry):
        self.started = 0
        self._lab = lab
        self._registry = registry
        self._running = deque()

    async def step(self):
        self._running.append(await Backend(self._lab, f"backend-{self.started}").start())
        self.started += 1
        self._registry.publish("app", list(self._running)[-INSTANCES:])
        if len(self._running) > INSTANCES + STOPS_AFTER:
            await self._running.popleft().stop()


async def every(seconds, deadline, action):
    due = time.monotonic()
    while (due := due + seconds) <= deadline:
        await asyncio.sleep(due - time.monotonic())
        await action()


async def main(options):
    outcomes, samples = Counter(), []
    choices = random.Random(1)
    paths = [f"/{name}" for name in (*MODES, "passing")]
    new_sessions = (Session(f"user-{number}") for number in itertools.count())
    users = list(itertools.islice(new_sessions, SESSIONS))
    generations = itertools.count(1)

    async def visit(connection, _):
        await pace.wait()
        place = choices.randrange(SESSIONS)
        if choices.random() < TURNOVER:
            users[place] = next(new_sessions)
        try:
            await users[place].visit(connection, paths[place % len(paths)])
            outcomes["served"] += 1
        except OSError as failure:
            progress(f"failed: {failure}")
            outcomes["failed"] += 1

    async def sample():
        series = await gateway.metrics()
        samples.append(
            {
                "live heap, kB": await gateway.live_heap() // 1000,
                "threads": gateway.threads(),
                "sockets": gateway.sockets(),
                "`gateway_ring` series": sum(name.startswith("gateway_ring") for name in series),
                "other series": sum(not name.startswith("gateway_ring") for name in series),
            }
        )
        progress(f"{dict(outcomes)} {samples[-1]}")

    with Lab() as lab:
        registry = await Registry(lab).start()
        churn = Churn(lab, registry)
        for _ in range(INSTANCES):
            await churn.step()
        gateway = await Gateway(lab, "gateway", routes(0), registry, await Redis(lab).start()).start()
        pace = Pace(options.rate)
        seconds = options.minutes * 60
        deadline = time.monotonic() + seconds + 1
        await asyncio.gather(
            in_parallel(gateway.port, iter(lambda: time.monotonic() < deadline, False), visit),
            every(1, deadline, churn.step),
            every(REFRESH_SECONDS, deadline, lambda: gateway.refresh(routes(next(generations)))),
            every(seconds / SAMPLES, deadline, sample),
        )

    table(
        ["requests", "failed", "instances started", "route refreshes"],
        [[outcomes.total(), outcomes["failed"], churn.started, next(generations) - 1]],
    )
    minutes = (f"{options.minutes * number / SAMPLES:g}" for number in range(1, SAMPLES + 1))
    figures = {name: [values[name] for values in samples] for name in samples[0]}
    table(["minute", *minutes], ([name, *values] for name, values in figures.items()))
    third = SAMPLES // 3
    flat = all(min(values[-third:]) <= TOLERANCE * max(values[:third]) for values in figures.values())
    return flat and not outcomes["failed"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--rate", type=int, default=100, help="requests a second")
    run(main(parser.parse_args()))
