#!/usr/bin/env python3
"""What routes, instances and pins in Redis cost a real gateway."""

import argparse
import asyncio
import time
from collections import Counter
from types import SimpleNamespace

from harness.client import fetch, sessions, visit_all
from harness.gateway import LIGHT_JVM, Gateway, ring, route
from harness.lab import Lab, run, until
from harness.report import progress, table
from harness.servers import Redis, Registry, start_backends

IDLE_SECONDS = 5
REQUESTS = 3_000
REDIS_SESSIONS = 10_000
MB = 1e6


async def idle_cpu(gateway):
    """As a share of one core."""
    before = gateway.cpu_seconds()
    await asyncio.sleep(IDLE_SECONDS)
    return (gateway.cpu_seconds() - before) / IDLE_SECONDS


async def routes(lab, registry, backends):
    """Routes to one service, each with pins of its own, beside the same routes without Ring."""
    registry.publish("app", backends)
    rows = []
    for count in (50, 500):
        for name, filters in (("without `Ring`", []), ("with `Ring`", [ring()])):
            gateway = Gateway(lab, "gateway", [route(f"r{number}", *filters) for number in range(count)], registry)
            began = time.monotonic()
            await gateway.start()
            start = time.monotonic() - began
            for number in range(count):
                await visit_all(gateway.port, f"/r{number}", sessions("user", 1), connections=1)
            heap = await gateway.live_heap()
            idle = await idle_cpu(gateway)
            rows.append([f"{count} {name}", f"{start:.1f}", f"{heap / MB:.1f}", f"{idle:.1%}"])
            gateway.kill()
    table(["routes", "start, s", "live heap, MB", "idle CPU, of a core"], rows)


async def instances(lab, registry, backends):
    """Every instance has an identity of its own, and all share one backend's address."""

    async def replace_all(count, backend):
        names = (f"{backend.name}-{count}-{number}" for number in range(count))
        listing = {"port": backend.port, "draining": False, "weight": 1}
        registry.publish("app", [SimpleNamespace(name=name, **listing) for name in names])
        began = time.monotonic()

        async def followed():
            return (await fetch(gateway.port, "/app", sessions("probe", 1)[0].headers())).body == backend.name

        await until(followed, f"the ring of {count} instances")
        return time.monotonic() - began

    registry.publish("app", backends[:1])
    room = (*LIGHT_JVM, "-Xmx1g")  # for the largest ring, and the next one while it is built
    gateway = await Gateway(lab, "gateway", [route("app", ring(sticky="none"))], registry, jvm=room).start()
    users = sessions("user", REQUESTS)
    await visit_all(gateway.port, "/app", users)  # warms the JVM
    rows = []
    for count in (100, 1_000, 10_000):
        follow = max([await replace_all(count, backend) for backend in reversed(backends)])
        before = gateway.cpu_seconds()
        await visit_all(gateway.port, "/app", users)
        cpu = (gateway.cpu_seconds() - before) / REQUESTS
        heap = await gateway.live_heap()
        rows.append([count, f"{follow:.1f}", f"{heap / MB:.1f}", f"{cpu * 1e6:.0f}", f"{await idle_cpu(gateway):.1%}"])
    table(["instances", "to follow a new list, s", "live heap, MB", "CPU a request, µs", "idle CPU, of a core"], rows)
    gateway.kill()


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


PARTS = {part.__name__: part for part in (routes, instances, redis)}


async def main(options):
    for name in options.only:
        progress(name)
        with Lab() as lab:
            await PARTS[name](lab, await Registry(lab).start(), await start_backends(lab, 2))
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    run(main(parser.parse_args()))
