#!/usr/bin/env python3
"""Times gateways that share pins as peers and through Redis, beside memory."""

import argparse
import asyncio
import time
from statistics import median

from harness.client import KEY_HEADER, fetch, sessions
from harness.gateway import FULL_JVM, Gateway, peers, ring, route
from harness.lab import Lab, RunError, run, until
from harness.report import median_bounds, progress, spread, table
from harness.servers import Backend, Redis, Registry
from harness.wrk import Load, in_turns, ratios

MODES = ("memory", "peers", "redis")
PINS = 200_000
QUIET_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m", "-Dreactor.netty.ioWorkerCount=1")
LEAST_THROUGHPUT = 0.97  # of memory's
LONGEST_LOAD = 5  # seconds
MOST_ADDED = 3
LONGEST_WAIT = 1


class Fleet:
    """Up to ten gateways. The second is timed: it is not the arbiter, so it asks another about each new session."""

    def __init__(self, lab, registry, redis):
        self._parts = lab, registry, redis
        self._peers = peers(lab, 10)
        self.gateways = []

    def make(self, number, modes=MODES, jvm=QUIET_JVM):
        lab, registry, redis = self._parts
        routes = [route(mode, ring(sticky=mode, ttl="24h", max_pins=2 * PINS)) for mode in modes]
        settings = self._peers[number] | {"gateway.ring.redis.timeout": "1s"}
        return Gateway(lab, f"gateway-{number}", routes, registry, redis, jvm, settings)

    async def grow(self, size):
        while len(self.gateways) < size:
            number = len(self.gateways)
            self.gateways.append(await self.make(number, jvm=FULL_JVM if number == 1 else QUIET_JVM).start())


async def pins(gateway, mode):
    series = await gateway.metrics()
    return sum(value for name, value in series.items() if name.startswith(f'gateway_ring_pins{{group="{mode}"'))


def compare(turns, mode):
    return ratios(*([turn.per_second for turn in turns[name]] for name in (mode, "memory")))


async def known_sessions(gateway, seconds):
    keys = 20_000
    loads = [Load(mode, gateway, [f"/{mode}"], sessions("known", keys)) for mode in MODES]
    while any(load.sent < 3 * keys for load in loads):
        await in_turns(loads, 10)
    turns = await in_turns(loads, seconds)
    rows = [[mode, spread(compare(turns, mode), ".3f"), "%.3f–%.3f" % median_bounds(compare(turns, mode))] for mode in MODES[1:]]
    table(["known sessions", f"throughput over memory's, at least {LEAST_THROUGHPUT}", "its median, 95% sure"], rows)
    return all(median(compare(turns, mode)) >= LEAST_THROUGHPUT for mode in MODES[1:])


async def new_sessions(fleet, size):
    await fleet.grow(size)
    loads = [Load(mode, fleet.gateways[1], [f"/{mode}"], sessions(f"new-{size}", PINS // 4)) for mode in MODES]
    turns = await in_turns(loads, 12)
    if any(load.sent > PINS // 4 for load in loads):
        raise RunError("The run used up its new keys.")
    speed = median(turn.per_second for turn in turns["memory"])
    return [size, f"{speed:,.0f}", *(spread(compare(turns, mode), ".2f") for mode in MODES[1:])]


async def start_up(fleet, modes, load=None):
    """The seconds until a fourth gateway reports ready, and the pins that it has then."""
    gateway = fleet.make(3, modes)
    began = time.monotonic()
    starting = asyncio.create_task(gateway.start())
    while load and not starting.done():
        await fetch(load.port, "/peers", {KEY_HEADER: "known-1"})
        await asyncio.sleep(0.01)
    await starting
    seconds, held = time.monotonic() - began, await pins(gateway, modes[0])
    await gateway.stop()
    return seconds, held


async def join(fleet, mode, load=None):
    """The seconds by which a start exceeds the one with memory just before it, and the fewest pins at readiness, of three such pairs."""
    added, held = [], []
    for _ in range(3):
        base, _ = await start_up(fleet, ["memory"], load)
        seconds, count = await start_up(fleet, [mode], load)
        added.append(seconds - base)
        held.append(count)
    return added, min(held)


async def fill(gateway, mode):
    load = Load(mode, gateway, [f"/{mode}"], sessions("filler", PINS))
    while await pins(gateway, mode) < PINS:
        await load.run(3)


async def dead_arbiter(fleet):
    """The longest that a new session waits while the arbiter is frozen, in seconds."""
    frozen = asyncio.create_task(fleet.gateways[0].freeze(8))
    waits = []
    while not frozen.done():
        began = time.monotonic()
        if (await fetch(fleet.gateways[1].port, "/peers", {KEY_HEADER: f"waits-{len(waits)}"})).status != 200:
            raise RunError("A request failed while the arbiter was frozen.")
        waits.append(time.monotonic() - began)
        await asyncio.sleep(0.02)
    return max(waits)


async def main(options):
    with Lab() as lab:
        registry = await Registry(lab).start()
        registry.publish("app", [await Backend(lab, f"backend-{number}").start() for number in range(4)])
        fleet = Fleet(lab, registry, await Redis(lab).start())
        await fleet.grow(3)
        empty, _ = await join(fleet, "peers")
        progress("timing known sessions")
        met = await known_sessions(fleet.gateways[1], options.turns)

        progress("timing new sessions")
        await fleet.gateways.pop().stop()
        rows = [await new_sessions(fleet, size) for size in (2, 3, 5, 10)]
        table(["gateways", "new sessions a second under memory", "peers, over memory", "redis, over memory"], rows)
        while len(fleet.gateways) > 3:
            await fleet.gateways.pop().stop()

        progress("timing a gateway that joins")
        rows = [["peers, with no pins", 0, spread(empty, ".1f"), MOST_ADDED]]
        met &= median(empty) < MOST_ADDED
        for mode in MODES[1:]:
            await fill(fleet.gateways[1], mode)

            async def shared(mode=mode):
                return await pins(fleet.gateways[0], mode) >= PINS

            await until(shared, "the pins to be shared")
            added, held = await join(fleet, mode, fleet.gateways[2])
            rows.append([mode, f"{held:,.0f}", spread(added, ".1f"), LONGEST_LOAD])
            met &= held >= PINS and median(added) < LONGEST_LOAD
        table(["a fourth gateway", "pins when ready", "seconds beyond memory's", "target"], rows)

        wait = await dead_arbiter(fleet)
        table(["a frozen arbiter", "seconds", "target"], [["the longest wait", f"{wait:.2f}", LONGEST_WAIT]])
    return met and wait < LONGEST_WAIT


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=60, help="the seconds for which known sessions take short turns")
    run(main(parser.parse_args()))
