#!/usr/bin/env python3
"""Times the working tree and the last release in turns: one decision, and requests through a gateway."""

import argparse
import asyncio
import json
import time
from statistics import median

from harness.client import sessions, visit_all
from harness.gateway import FULL_JVM, Gateway, ring, route
from harness.lab import Lab, RunError, output, program, run
from harness.report import median_bounds, progress, spread, table
from harness.servers import Registry, start_backends
from harness.trees import release, working_tree
from harness.wrk import Load, alternate, ratios

BACKENDS = 10
STICKY = ("memory", "cookie")
TTL = "24h"  # wrk takes no renewed cookie
FEWEST_ROUNDS = 6  # with fewer, no range holds the median 19 times in 20
WARM_UP_SECONDS = 5  # of one route at a time


async def decisions(lab, trees, options):
    """Each tree runs its own DecisionBenchmark, one fork at a time. A fork's figure is the median of its iterations."""
    nanos = {}
    result = lab.directory / "jmh.json"
    for number in range(options.forks):
        progress(f"decisions, round {number + 1} of {options.forks}")
        for pins in options.pins:
            for tree in reversed(trees) if number % 2 else trees:
                await output(
                    *(program("java"), "-XX:TieredStopAtLevel=1", "-cp", tree.class_path("benchmarks")),
                    *("org.openjdk.jmh.Main", r"DecisionBenchmark\.whole$", "-p", f"pins={pins}", "-foe", "true"),
                    # Given here, so that the trees' own annotations cannot differ in them.
                    *("-f", 1, "-wi", 1, "-w", "1s", "-i", 5, "-r", "100ms", "-bm", "avgt", "-tu", "ns"),
                    *("-jvmArgs", "-Xms1g -Xmx1g -Xmn32m", "-rf", "json", "-rff", result),
                )
                (fork,) = json.loads(result.read_text())[0]["primaryMetric"]["rawData"]
                nanos.setdefault((pins, tree), []).append(median(fork))
    return [(f"decision among {pins:,} pins, ns", *(nanos[pins, tree] for tree in trees)) for pins in options.pins]


async def warm_loads(gateway, options):
    loads = []
    for sticky in STICKY:
        users = sessions("user", options.keys)
        await visit_all(gateway.port, f"/{sticky}", users)
        loads.append(Load(f"{gateway.name}-{sticky}", gateway, [f"/{sticky}"], users))
    return loads


async def throughput(lab, trees, options):
    registry = await Registry(lab).start()
    registry.publish("app", await start_backends(lab, BACKENDS))
    routes = [route(sticky, ring(sticky=sticky, ttl=TTL)) for sticky in STICKY]
    gateways = [Gateway(lab, tree.name, routes, registry, jvm=FULL_JVM, tree=tree) for tree in trees]
    await asyncio.gather(*(gateway.start() for gateway in gateways))

    progress("warming up both gateways at once")
    deadline = time.monotonic() + options.warm_up
    pairs = list(zip(*await asyncio.gather(*(warm_loads(gateway, options) for gateway in gateways))))
    while time.monotonic() < deadline:
        for pair in pairs:
            await asyncio.gather(*(load.run(WARM_UP_SECONDS) for load in pair))

    progress("measuring in turns of a second")
    before = [(await gateway.cold_decisions(), await gateway.compile_seconds()) for gateway in gateways]
    began = time.monotonic()
    samples = await alternate([load for pair in pairs for load in pair], options.rounds, 1)
    for gateway, (cold, compiling) in zip(gateways, before):
        if await gateway.cold_decisions() != cold:
            raise RunError(f"Some timed requests found no pin in {gateway.name}.")
        share = (await gateway.compile_seconds() - compiling) / (time.monotonic() - began)
        progress(f"  {gateway.name}: the JIT was busy {share:.0%} of the time")

    rows = []
    for sticky, pair in zip(STICKY, pairs):
        taken = [samples[load.name] for load in pair]
        rows.append((f"{sticky}, ms for 1,000 requests", *([1e6 / one.per_second for one in own] for own in taken)))
        rows.append((f"{sticky}, gateway CPU a request, µs", *([one.cpu_microseconds for one in own] for own in taken)))
    return rows


def report(rows):
    """Every figure is a cost. The working tree is slower if its ratio is above 1 beyond the noise."""
    cells, met = [], True
    for name, old, new in rows:
        costs = ratios(new, old)
        low, high = median_bounds(costs)
        verdict = "slower" if low > 1 else "faster" if high < 1 else "within noise"
        if len(costs) < FEWEST_ROUNDS:
            verdict = "too few rounds"
        figures = spread(old, ",.1f"), spread(new, ",.1f"), spread(costs, ".3f")
        cells.append([name, len(costs), *figures, f"{low:.3f}–{high:.3f}", verdict])
        met &= verdict != "slower"
    table(["cost", "rounds", "release", "working tree", "working tree / release", "its median, 95% sure", ""], cells)
    return met


async def main(options):
    trees = release(), working_tree("sample-gateway", "dev/benchmarks")
    met = True
    for part in (decisions, throughput):
        if options.only in (None, part.__name__):
            with Lab() as lab:
                met &= report(await part(lab, trees, options))
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("decisions", "throughput"))
    parser.add_argument("--forks", type=int, default=6, help="of each tree, for each number of pins")
    parser.add_argument("--pins", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--keys", type=int, default=10_000, help="the sessions on each route")
    parser.add_argument("--warm-up", type=int, default=90, help="the seconds of load before the gateways are timed")
    parser.add_argument("--rounds", type=int, default=14, help="turns of each route in each gateway")
    arguments = parser.parse_args()
    if min(arguments.forks, arguments.rounds) < 2:
        parser.error("a spread needs --forks and --rounds of 2 or more")
    run(main(arguments), "The working tree is slower than the release.")
