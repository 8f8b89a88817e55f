#!/usr/bin/env python3
"""Times warm Ring routes beside a direct route and Spring's round robin, in alternation on one gateway."""

import argparse
import asyncio
import time
from pathlib import Path
from statistics import median

from harness.client import sessions, visit_all
from harness.gateway import FULL_JVM, Gateway, ring, route
from harness.lab import HOST, Lab, RunError, run
from harness.report import median_bounds, progress, spread, table
from harness.servers import Redis, Registry, start_backends
from harness.wrk import Load, alternate, in_turns, ratios

BATCHES = 5
QUIET_JIT = 0.05
BACKENDS = 10
TTL = "24h"  # wrk takes no renewed cookie, so one that came due in the run would be renewed by every request
PROFILE_SECONDS = 60
LONGEST_RUN = 120  # seconds
STICKY = ("memory", "cookie", "redis")
NAMES = ("direct", "round-robin", *STICKY)

# What is compared, with what, and the least share of its throughput that is wanted.
COMPARISONS = (
    ("memory", "direct", 0),
    ("memory", "round-robin", 1),
    ("cookie", "memory", 0.9),
    ("redis", "memory", 0.8),
    ("scraped", "memory", 0.98),
)
MOST_P99 = 1.05  # of memory over round robin


def routes(names, backend):
    """Each route twice, the second time in reverse order: a gateway tries them in turn, so a late one is slower."""

    def one(half, name):
        if name == "direct":
            return route(f"{half}-{name}", uri=f"http://{HOST}:{backend.port}")
        return route(f"{half}-{name}", *([ring(sticky=name, group=name, ttl=TTL)] if name in STICKY else []))

    return [one("a", name) for name in names] + [one("b", name) for name in reversed(names)]


class ScrapedLoad(Load):
    """With a Prometheus scrape in each run. The meters read counts that are kept anyway, so scrapes are all they cost."""

    async def run(self, seconds):
        async def scrape():
            await asyncio.sleep(seconds / 2)
            await self.gateway.metrics()

        sample, _ = await asyncio.gather(super().run(seconds), scrape())
        return sample


async def warm_loads(gateway, names, keys):
    """Pins every key, a batch at a time. wrk runs between batches, so that the JIT sees every route from the start."""
    users = {name: sessions("user", keys) for name in names}
    batch = keys // BATCHES
    for end in range(batch, keys + 1, batch):
        for name in set(names) & set(STICKY):
            await visit_all(gateway.port, f"/a-{name}", users[name][end - batch : end])
        loads = [Load(name, gateway, [f"/a-{name}", f"/b-{name}"], users[name][:end]) for name in names]
        if "memory" in names:
            scraped = ScrapedLoad("scraped", gateway, ["/a-memory", "/b-memory"], users["memory"][:end])
            loads.insert(names.index("memory") + 1, scraped)
        await alternate(loads, 1, 1)
    return loads


async def with_jit_share(gateway, loads, rounds, seconds):
    """The loads' samples, and the share of that time in which the JIT was at work."""
    before, began = await gateway.compile_seconds(), time.monotonic()
    samples = await alternate(loads, rounds, seconds)
    share = (await gateway.compile_seconds() - before) / (time.monotonic() - began)
    progress(f"  {samples[loads[0].name][-1].per_second:,.0f} requests a second, the JIT busy {share:.0%} of the time")
    return samples, share


async def turns(loads, seconds):
    speeds = {load.name: [] for load in loads}
    for left in range(seconds, 0, -LONGEST_RUN):
        for name, figures in (await in_turns(loads, min(left, LONGEST_RUN))).items():
            speeds[name] += figures
    return speeds


async def main(options):
    names = [name for name in NAMES if name in options.only]
    with Lab() as lab:
        backends = await start_backends(lab, BACKENDS)
        registry = await Registry(lab).start()
        registry.publish("app", backends)
        redis = await Redis(lab).start()
        gateway = await Gateway(lab, "gateway", routes(names, backends[0]), registry, redis, FULL_JVM).start()

        progress("warming up")
        deadline = time.monotonic() + options.warm_up
        loads = await warm_loads(gateway, names, options.keys)
        while time.monotonic() < deadline:
            if (await with_jit_share(gateway, loads, 2, 1))[1] < QUIET_JIT:
                break

        progress("measuring")
        cold = await gateway.cold_decisions()
        samples, _ = await with_jit_share(gateway, loads, options.rounds, options.seconds)
        speeds = await turns([load for load in loads if load.name in names], options.turns)
        if await gateway.cold_decisions() != cold:
            raise RunError("Some timed requests found no pin.")
        met = report(samples, speeds)

        if options.profile:
            await gateway.jcmd("JFR.start", "name=run", "settings=profile")
            await alternate([load for load in loads if load.name == "memory"], 1, PROFILE_SECONDS)
            await gateway.jcmd("JFR.stop", "name=run", f"filename={options.profile.resolve()}")
    return met


def report(samples, speeds):
    """Throughput is from the turns. Only a run of its own shows a route's p99 and CPU, or has room for a scrape."""

    def of_runs(name, figure):
        return [getattr(sample, figure) for sample in samples[name]]

    def over(name, base, figure):
        return ratios(of_runs(name, figure), of_runs(base, figure))

    table(
        ["route", "requests a second", "p99, ms", "gateway CPU a request, µs"],
        (
            [
                name,
                spread(speeds.get(name) or of_runs(name, "per_second"), ",.0f"),
                spread(of_runs(name, "p99_ms"), ".1f"),
                spread(of_runs(name, "cpu_microseconds"), ".0f"),
            ]
            for name in samples
        ),
    )
    rows, met = [], True
    for name, base, least in COMPARISONS:
        if name in samples and base in samples:
            speed = ratios(speeds[name], speeds[base]) if name in speeds else over(name, base, "per_second")
            p99, cpu = over(name, base, "p99_ms"), over(name, base, "cpu_microseconds")
            bounded = (cell for of in (speed, p99) for cell in (spread(of), "%.3f–%.3f" % median_bounds(of)))
            rows.append([f"{name} / {base}", len(speed), *bounded, spread(cpu)])
            met &= median(speed) >= least and (base != "round-robin" or median(p99) <= MOST_P99)
    sure = "its median, 95% sure"
    table(["ratio", "rounds", "throughput", sure, "p99", sure, "gateway CPU a request"], rows)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="the routes to run")
    parser.add_argument("--keys", type=int, default=100_000)
    parser.add_argument("--warm-up", type=int, default=420, help="the most seconds to wait for a quiet JIT")
    parser.add_argument("--rounds", type=int, default=60, help="runs of each route by itself")
    parser.add_argument("--seconds", type=int, default=1, help="the length of a run")
    parser.add_argument("--turns", type=int, default=480, help="the seconds for which the routes then take turns")
    parser.add_argument("--profile", type=Path, help="where to write a flight recording of a further minute of memory")
    arguments = parser.parse_args()
    if arguments.profile and "memory" not in arguments.only:
        parser.error("--profile records the memory route, which --only leaves out")
    run(main(arguments))
