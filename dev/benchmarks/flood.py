#!/usr/bin/env python3
"""One-off keys at ten times max-pins, through a gateway with a capped heap: counts the real sessions that keep a pin.

Sessions begin on a backend that then drains, so only a pin can bring them back to it.
"""

import argparse
import asyncio
import itertools

from harness.client import Session, in_parallel, sessions, visit_all
from harness.gateway import Gateway, ring, route
from harness.lab import Lab, run
from harness.report import progress, table
from harness.servers import Registry, start_backends

TIMES = 10
NEW_SESSIONS = 1_000
LEAST_KEPT = 0.99


def interleave(main, extra, one_in):
    """The items of main, with one of extra after every few."""
    for number, item in enumerate(main, 1):
        yield item
        if number % one_in == 0:
            yield from itertools.islice(extra, 1)


async def main(options):
    limit = options.max_pins
    active, bystanders, newcomers = sessions("active", limit // 4), sessions("other", limit // 4), []
    strayed = set()

    async def only_open(backend):
        for other in backends:
            other.draining = other is not backend
        registry.publish("app", backends)
        await asyncio.sleep(3)

    async def visit(connection, user):
        home = user.backend
        if await user.visit(connection, "/flooded") != home and home:
            strayed.add(user.key)

    async def flood(count, regulars):
        """Each regular comes back once in every max-pins one-off keys, by when an LRU cache would have lost it."""
        order = interleave(itertools.islice(one_offs, count), itertools.cycle(regulars), limit // len(regulars))
        await in_parallel(gateway.port, order, visit)

    with Lab() as lab:
        backends = await start_backends(lab, 3)
        registry = await Registry(lab).start()
        await only_open(backends[0])
        routes = [route(name, ring(max_pins=limit, group=name)) for name in ("flooded", "other")]
        gateway = await Gateway(lab, "gateway", routes, registry).start()
        await visit_all(gateway.port, "/other", bystanders)
        for _ in range(2):
            await visit_all(gateway.port, "/flooded", active)
        heap_before = await gateway.live_heap()

        progress("flooding")
        one_offs = (Session(f"once-{number}") for number in itertools.count())
        await only_open(backends[1])
        await flood((TIMES - 2) * limit, active)

        # Real sessions that begin at the height of the flood: three requests, with a tenth of max-pins between them.
        newcomers = sessions("new", min(NEW_SESSIONS, limit // 10))
        for _ in range(3):
            order = interleave(itertools.islice(one_offs, limit // 10), iter(newcomers), limit // 10 // len(newcomers))
            await in_parallel(gateway.port, order, visit)
        await only_open(backends[2])
        await flood(2 * limit - 3 * (limit // 10), active + newcomers)

        await in_parallel(gateway.port, active + newcomers, visit)
        await visit_all(gateway.port, "/other", bystanders)
        strayed.update(user.key for user in bystanders if user.backend != backends[0].name)
        heap = await gateway.live_heap()

    groups = {"active before the flood": active, "begun during it": newcomers, "idle, in another group": bystanders}
    kept = {name: sum(user.key not in strayed for user in users) / len(users) for name, users in groups.items()}
    table(["sessions", "count", "kept their pin"], ([name, len(groups[name]), f"{kept[name]:.2%}"] for name in groups))
    table(
        ["max-pins", "one-off keys", "live heap before, MB", "after, MB"],
        [[limit, TIMES * limit, f"{heap_before / 1e6:.1f}", f"{heap / 1e6:.1f}"]],
    )
    return min(kept.values()) >= LEAST_KEPT and kept["idle, in another group"] == 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-pins", type=int, default=5_000)
    run(main(parser.parse_args()))
