#!/usr/bin/env python3
"""What routes, instances and pins in Redis cost a real gateway, and whether that grows faster than their number."""

import argparse
import asyncio
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

from harness.client import sessions, visit_all
from harness.gateway import LIGHT_JVM, Gateway, ring, route, split
from harness.lab import Lab, RunError, run, until
from harness.report import progress, table
from harness.servers import Redis, Registry, start_backends

IDLE_SECONDS = 5
REQUESTS = 3_000
REDIS_SESSIONS = 10_000
MB = 1e6
CANARY = 10  # percent
REBALANCE_SECONDS = 15

# At ten times the size, a total may grow this many times, and the cost of one request that many.
GROWTH = 12
REQUEST_GROWTH = 1.5


@dataclass
class Cost:
    name: str
    value: float
    style: str
    growth: float

    def __str__(self):
        return format(self.value, self.style)


async def idle_cpu(gateway):
    """As a share of one core."""
    before = gateway.cpu_seconds()
    await asyncio.sleep(IDLE_SECONDS)
    return (gateway.cpu_seconds() - before) / IDLE_SECONDS


def linear(name, usual, tenfold, most=GROWTH):
    if tenfold > most * usual:
        progress(f"{name} grew {tenfold / usual:.1f} times, and may grow {most} times.")
    return tenfold <= most * usual


def listing(backend, count, version="v1"):
    """Instances with identities of their own, which share one backend's address."""
    common = {"port": backend.port, "draining": False, "weight": 1, "version": version}
    return [SimpleNamespace(name=f"{backend.name}-{number}", **common) for number in range(count)]


async def routes(lab, registry, backends):
    """Routes to one service, each with pins of its own, beside the same routes without Ring."""
    registry.publish("app", listing(backends[0], 2) + listing(backends[1], 1, "v2"))
    rows, heaps = [], []
    for count in (50, 500):
        for name, filters in (("without `Ring`", []), ("with `Ring`", [ring(rebalance=f"{REBALANCE_SECONDS}s")])):
            declared = [route(f"r{number}", *filters) for number in range(count)]
            gateway = Gateway(lab, "gateway", declared, registry, settings=split(CANARY))
            began = time.monotonic()
            await gateway.start()
            start = time.monotonic() - began
            for number in range(count):
                await visit_all(gateway.port, f"/r{number}", sessions("user", 1), connections=1)
            heaps.append(await gateway.live_heap())
            idle = await idle_cpu(gateway)
            rows.append([f"{count} {name}", f"{start:.1f}", f"{heaps[-1] / MB:.1f}", f"{idle:.1%}"])
            gateway.kill()
    table(["routes", "start, s", "live heap, MB", "idle CPU, of a core"], rows)
    return linear("The heap that Ring adds", heaps[1] - heaps[0], heaps[3] - heaps[2])


async def instances(lab, registry, backends):
    """A service with ten pins for each instance doubles in size, and rebalances. Its canary is a single instance."""
    first, added, canary = backends

    async def measure(count):
        registry.publish("app", listing(added, 1) + listing(canary, 1, "v2"))  # to warm the JVM on
        routes = [route("app", ring(rebalance=f"{REBALANCE_SECONDS}s")), route("owner", ring(sticky="none"))]
        room = (*LIGHT_JVM, "-Xmx1g")  # for the largest ring, and the next one while it is built
        gateway = await Gateway(lab, "gateway", routes, registry, jvm=room, settings=split(CANARY)).start()

        async def cpu_of(users, idle):
            """For one request, without what the gateway would have used in that time anyway."""
            began, before = time.monotonic(), gateway.cpu_seconds()
            await visit_all(gateway.port, "/app", users)
            return (gateway.cpu_seconds() - before - idle * (time.monotonic() - began)) / len(users)

        async def follow(listed, newcomer):
            async def followed():
                probes = sessions("probe", 20)
                await visit_all(gateway.port, "/owner", probes, connections=1)
                return any(probe.backend == newcomer.name for probe in probes)

            registry.publish("app", listed + listing(canary, 1, "v2"))
            began = time.monotonic()
            await until(followed, f"the ring of {len(listed)} instances")
            return time.monotonic() - began

        await visit_all(gateway.port, "/app", sessions("warm-up", 2 * REQUESTS))
        empty = await gateway.live_heap()
        await follow(listing(first, count // 2), first)
        users = sessions("user", 10 * count)
        placing = await cpu_of(users, await idle_cpu(gateway))
        seconds = await follow(listing(first, count // 2) + listing(added, count // 2), added)
        end = time.monotonic() + REBALANCE_SECONDS + 1
        idle = await idle_cpu(gateway)
        sample, costs = users[:REQUESTS], []
        while time.monotonic() < end:
            costs.append(await cpu_of(sample, idle))
        await visit_all(gateway.port, "/app", sample)
        shares = Counter(user.backend for user in sample)
        if abs(shares[canary.name] / len(sample) - CANARY / 100) > 0.04 or shares[added.name] < 0.35 * len(sample):
            raise RunError(f"The split or the rebalance did not work on {count} instances: {dict(shares)}.")
        heap = await gateway.live_heap() - empty
        gateway.kill()
        return [
            Cost("from the doubled list to its first answer, s", seconds, ".1f", GROWTH),
            Cost("heap for the ring and the pins, MB", heap / MB, ".0f", GROWTH),
            Cost("idle CPU, of a core", idle, ".1%", GROWTH),
            Cost("CPU for a new session's request, µs", placing * 1e6, ".0f", REQUEST_GROWTH),
            Cost("CPU for a request during the rebalance, µs", statistics.mean(costs) * 1e6, ".0f", REQUEST_GROWTH),
        ]

    pairs = list(zip(await measure(1_000), await measure(10_000)))
    table(
        ["", "1,000 instances, 10,000 pins", "10,000 instances, 100,000 pins", "ratio"],
        ([usual.name, str(usual), str(tenfold), f"{tenfold.value / usual.value:.1f}"] for usual, tenfold in pairs),
    )
    return all([linear(usual.name, usual.value, tenfold.value, usual.growth) for usual, tenfold in pairs])


async def redis(lab, registry, backends):
    server = await Redis(lab).start()
    registry.publish("app", backends)
    first, second = [
        await Gateway(lab, name, [route("app", ring(sticky="redis"))], registry, server).start()
        for name in ("gateway-1", "gateway-2")
    ]
    for gateway in (first, second):
        await visit_all(gateway.port, "/app", sessions(gateway.name, 1_000))  # connects, and loads the scripts

    async def usage():
        info = await server.info("all")
        calls = {
            name.removeprefix("cmdstat_"): int(value.split(",")[0].removeprefix("calls="))
            for name, value in info.items()
            if name.startswith("cmdstat_")
        }
        return Counter(calls), float(info["used_cpu_sys"]) + float(info["used_cpu_user"])

    memory_before = int((await server.info("memory"))["used_memory"])
    heap_before = await first.live_heap()
    users = sessions("user", REDIS_SESSIONS)
    rows = []
    requests = {"its first": first, "its second": first, "its first on another gateway": second, "a later one": first}
    for name, gateway in requests.items():
        calls_before, cpu_before = await usage()
        await visit_all(gateway.port, "/app", users)
        calls, cpu = await usage()
        shares = {command: count / len(users) for command, count in (calls - calls_before).items()}
        commands = ", ".join(f"{share:.2f} `{command}`" for command, share in sorted(shares.items()) if share >= 0.005)
        rows.append([name, commands or "none", f"{(cpu - cpu_before) / len(users) * 1e6:.0f}"])
    table(["a session's request", "Redis commands, those inside scripts included", "Redis CPU, µs"], rows)
    memory = int((await server.info("memory"))["used_memory"]) - memory_before
    heap = await first.live_heap() - heap_before
    table(["a Redis pin", "bytes"], [["in Redis", memory // len(users)], ["in a gateway's heap", heap // len(users)]])
    return True  # these figures have no target


PARTS = {part.__name__: part for part in (routes, instances, redis)}


async def main(options):
    met = True
    for name in options.only:
        progress(name)
        with Lab() as lab:
            met &= await PARTS[name](lab, await Registry(lab).start(), await start_backends(lab, 3))
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    run(main(parser.parse_args()))
