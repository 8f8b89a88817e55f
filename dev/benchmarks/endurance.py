#!/usr/bin/env python3
"""Random grey faults under every mode, on two gateways with a capped heap. Checks that nothing grows or is lost."""

import argparse
import asyncio
import itertools
import random
import statistics
import time
from collections import Counter, defaultdict

from harness.gateway import HTTP_CLIENT, ROUTES, Gateway, add_class, peers, retry, ring, route, split
from harness.lab import BENCHMARKS, Lab, run
from harness.report import progress, table
from harness.servers import Redis, Registry
from harness.sessions import SESSION_COOKIE, Crowd, Ledger, SessionBackend

LEARN = f"cookie:{SESSION_COOKIE}"
RINGS = {
    "none": {"sticky": "none"},
    "memory": {"sticky": "memory", "on_retry": "stay"},
    "bean": {"sticky": "bean:caffeinePins", "on_retry": "stay"},
    "cookie": {"sticky": "cookie"},
    "redis": {"sticky": "redis", "on_retry": "stay"},
    "redis-learn": {"sticky": "redis", "learn": LEARN},
    "peers": {"sticky": "peers"},
    "peers-learn": {"sticky": "peers", "learn": LEARN},
    "sealed-id": {"sticky": "sealed-id", "learn": LEARN},
    "id-suffix": {"sticky": "id-suffix", "learn": LEARN},
    "memory-rebalance": {"sticky": "memory", "rebalance": "20s"},
    "redis-rebalance": {"sticky": "redis", "rebalance": "20s"},
    "passing": {"sticky": "memory"},  # each refresh replaces this route, with its pins and meters
}
ON_ONE_GATEWAY = ("memory", "bean", "memory-rebalance", "passing")
MAY_MOVE = ("none", "memory-rebalance", "redis-rebalance", "passing")
MAY_FAIL = ("pause", "hang", "hang and die")  # users give up before the gateway does
REDIS_OUTAGES = ("frozen Redis", "Redis restarts empty")  # an id learned meanwhile gets a 503 at the other gateway
CAUSES = ("ejected", "refused", "drained", "recalled", "rebalanced")  # a run must see a move for each

VERSIONS = ("v1",) * 6 + ("v2",) * 2
USERS = 15  # of each route
INTERVAL = 5
PATIENCE = 4
CALM = 2 * INTERVAL + 1  # after a fault: every session reaches both gateways
DRAIN_SECONDS = 10
SAMPLES = 18

# A figure is flat if its median in the last third is at most this much above its greatest value in the first third.
TOLERANCE = 1.05


def routes(generation):
    return [
        route(f"{name}-{generation}" if name == "passing" else name, ring(ttl="1m", **args), retry(2), path=f"/{name}")
        for name, args in RINGS.items()
    ]


class Site:
    """Two gateways and all around them, and the faults that can befall it."""

    def __init__(self, lab, seed):
        self.ledger = Ledger([f"/{name}" for name in RINGS])
        self.fleet = []
        self.registry = Registry(lab)
        self.redis = Redis(lab)
        self._lab = lab
        self._random = random.Random(seed)
        self._names = (f"backend-{number}" for number in itertools.count())
        self._generations = itertools.count(1)
        add_class(lab, BENCHMARKS / "harness/CaffeinePins.java")
        settings = split(25) | {
            "spring.main.sources": "HttpRegistry,CaffeinePins",
            "gateway.ring.drain-timeout": f"{DRAIN_SECONDS}s",
            "gateway.ring.redis.timeout": "1s",  # so that a busy machine is not taken for a fault
            HTTP_CLIENT: {"connect-timeout": 1000, "response-timeout": "3s"},
        }
        self.gateways = [
            Gateway(lab, f"gateway-{number}", routes(0), self.registry, self.redis, settings=settings | own)
            for number, own in enumerate(peers(lab, 2), 1)
        ]

    async def start(self):
        for version in VERSIONS:
            await self._join(version)
        for server in (self.registry, self.redis, *self.gateways):
            await server.start()

    def faults(self):
        """Without end: every kind once in a random order, and again."""
        kinds = {
            "pause": lambda victim: victim.pause(self._random.uniform(1, 5)),
            "hang": self._hang,
            "hang and die": self._hang_and_die,
            "500s": lambda victim: victim.fail_first_tries("500", self._random.uniform(2, 10)),
            "resets": lambda victim: victim.fail_first_tries("reset", self._random.uniform(2, 10)),
            "crash, under a stale registry": self._crash,
            "frozen registry": lambda _: self.registry.freeze(self._random.uniform(5, 20)),
            "frozen Redis": lambda _: self.redis.freeze(self._random.uniform(2, 15)),
            "Redis restarts empty": self._restart_redis,
            "new shares": lambda _: self._refresh(split(self._random.randrange(10, 60))),
            "recall": self._recall,
            "drain with a deadline": self._drain,
            "new routes": lambda _: self._refresh({ROUTES: routes(next(self._generations))}),
        }
        while True:
            for name in self._random.sample(list(kinds), len(kinds)):
                yield name, kinds[name](self._random.choice(self.fleet))

    async def _hang(self, victim):
        victim.hung = True
        await victim.pause(self._random.uniform(12, 25))
        await asyncio.sleep(2)  # for a probe to find it awake
        victim.hung = False

    async def _hang_and_die(self, victim):
        victim.hung = True
        await victim.pause(self._random.uniform(12, 25))
        await self._replace(victim)

    async def _crash(self, victim):
        victim.kill()
        await asyncio.sleep(self._random.uniform(2, 15))
        await self._replace(victim)

    async def _restart_redis(self, _):
        self.redis.kill()
        await asyncio.sleep(self._random.uniform(1, 10))
        await self.redis.start()

    async def _recall(self, _):
        canaries = [backend for backend in self.fleet if backend.version == "v2"]
        for backend in canaries:
            backend.evacuated = True
        await self._refresh(split(0, recall=True))
        await asyncio.sleep(CALM)
        for backend in canaries:
            await self._replace(backend)
        await asyncio.sleep(2)  # for both gateways to read the new list
        await self._refresh(split(25))

    async def _drain(self, victim):
        victim.draining = True
        self.registry.publish("app", self.fleet)
        await asyncio.sleep(0.9 * DRAIN_SECONDS)
        victim.evacuated = True
        await asyncio.sleep(0.1 * DRAIN_SECONDS + INTERVAL)
        await self._replace(victim)

    async def _refresh(self, settings):
        await asyncio.gather(*(gateway.refresh(settings) for gateway in self.gateways))

    async def _replace(self, backend):
        backend.kill()
        self.fleet.remove(backend)
        await self._join(backend.version)

    async def _join(self, version):
        self.fleet.append(await SessionBackend(self._lab, next(self._names), self.ledger, version).start())
        self.registry.publish("app", self.fleet)


async def sample(gateway):
    series = await gateway.metrics()
    return {
        "live heap, kB": await gateway.live_heap() // 1000,
        "threads": gateway.threads(),
        "sockets": gateway.sockets(),
        "`gateway_ring` series": sum(name.startswith("gateway_ring") for name in series),
        "other series": sum(not name.startswith("gateway_ring") for name in series),
    }


def flat(values):
    third = len(values) // 3
    return statistics.median(values[-third:]) <= TOLERANCE * max(values[:third])


async def total(gateways, meter, label=""):
    series = [pair for gateway in gateways for pair in (await gateway.metrics()).items()]
    return int(sum(value for name, value in series if name.startswith(meter + "{") and label in name))


async def main(options):
    tallies, figures, minutes = defaultdict(Counter), defaultdict(list), []
    with Lab() as lab:
        site = Site(lab, options.seed)
        await site.start()
        crowd = Crowd(site.ledger, site.gateways, INTERVAL, PATIENCE, options.seed)
        for name in RINGS:
            crowd.add(USERS, f"/{name}", site.gateways[:1] if name in ON_ONE_GATEWAY else site.gateways)
        await asyncio.sleep(CALM)

        began = time.monotonic()
        faults = site.faults()
        while len(minutes) < SAMPLES:
            name, fault = next(faults)
            scores = site.ledger.turn_page()
            await fault
            await asyncio.sleep(CALM)
            await crowd.settle()
            lost = {path: score.lost for path, score in scores.items() if score.lost and path[1:] not in MAY_MOVE}
            failures = sum((score.failures for score in scores.values()), Counter())
            requests = sum(score.requests for score in scores.values())
            tallies[name].update(times=1, requests=requests, failed=failures.total(), lost=sum(map(len, lost.values())))
            in_doubt = scores["/redis-learn"].failures["status 503"] if name in REDIS_OUTAGES else 0
            tallies[name].update(unexpected=0 if name in MAY_FAIL else failures.total() - in_doubt)
            failed = {path: dict(score.failures) for path, score in scores.items() if score.failed}
            progress(f"{name}: failed {failed}, lost {lost}")

            # Between faults, so that every sample finds the gateways at rest.
            minute = (time.monotonic() - began) / 60
            if minute >= options.minutes * (len(minutes) + 1) / SAMPLES:
                minutes.append(f"{minute:.0f}")
                for gateway in site.gateways:
                    values = await sample(gateway)
                    progress(f"{gateway.name}: {values}")
                    for figure, value in values.items():
                        figures[f"{figure}, {gateway.name}"].append(value)

        await crowd.stop()
        await asyncio.sleep(CALM)
        in_flight = await total(site.gateways, "gateway_ring_in_flight")
        moves = {cause: await total(site.gateways, "gateway_ring_moves_total", f'"{cause}"') for cause in CAUSES}

    columns = ("times", "requests", "failed", "lost")
    rows = sorted(tallies.items()) + [("all", sum(tallies.values(), Counter()))]
    table(["fault", *columns], ([name, *(tally[column] for column in columns)] for name, tally in rows))
    table(["moves", *moves], [["as the gateways count them", *moves.values()]])
    table(["minute", *minutes], ([name, *values] for name, values in sorted(figures.items())))

    misses = [f"Not flat: {name}." for name, values in figures.items() if not flat(values)]
    misses += [f"Sessions were lost in: {name}." for name, tally in tallies.items() if tally["lost"]]
    misses += [f"Requests failed in: {name}." for name, tally in tallies.items() if tally["unexpected"]]
    misses += [f"No session was moved as {cause}." for cause, count in moves.items() if not count]
    misses += [f"{in_flight} requests still count as in flight."] if in_flight else []
    for miss in misses:
        progress(miss)
    return not misses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1, help="decides the faults, their victims and their lengths")
    run(main(parser.parse_args()))
