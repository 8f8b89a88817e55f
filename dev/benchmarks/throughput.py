#!/usr/bin/env python3
"""Times warm Ring routes beside a direct route and Spring's round robin, in turns on one gateway."""

import argparse
import asyncio
import time
from pathlib import Path
from statistics import median

from harness.client import sessions
from harness.gateway import FULL_JVM, Gateway, ring, route
from harness.lab import HOST, Lab, RunError, run
from harness.report import median_bounds, progress, spread, table
from harness.servers import Backend, Redis, Registry, nginx_command
from harness.wrk import Load, alternate, in_turns, new_cookies, ratios

BACKENDS = 10
TTL = "24h"  # wrk takes no renewed cookie, so one that came due in the run would be renewed by every request
PROFILE_SECONDS = 60
WARM_UP_SECONDS = 10  # of one run of wrk
RINGS = {
    "memory": {"ttl": TTL},
    "cookie": {"ttl": TTL},
    "sealed-id": {"learn": "cookie:JSESSIONID"},
    "redis": {"ttl": TTL},
}
CARRIED = ("cookie", "sealed-id")
NAMES = ("direct", "round-robin", *RINGS)

# What is compared, with what, and the least share of its throughput that is wanted.
COMPARISONS = (
    ("memory", "round-robin", 1.02),
    ("memory", "direct", 0.90),
    ("cookie", "memory", 0.97),
    ("sealed-id", "memory", 0.97),
    ("redis", "memory", 0.97),
)
MOST_P99 = 1.05  # of memory over round robin
LEAST_SCRAPED = 0.98  # of memory's throughput


class LoginBackend(Backend):
    """Issues a session id of Tomcat's length to a request with a query."""

    def command(self):
        answer = f'return 200 "{self.name}";'
        login = f'if ($args) {{ add_header Set-Cookie "JSESSIONID=$request_id"; {answer} }}'
        return nginx_command(self, f"server {{ listen {HOST}:{self.port}; location / {{ {login} {answer} }} }}")


class ScrapedLoad(Load):
    """With a Prometheus scrape in each run. The meters read counts that are kept anyway, so scrapes are all they cost."""

    async def run(self, seconds):
        async def scrape():
            await asyncio.sleep(seconds / 2)
            await self.gateway.metrics()

        sample, _ = await asyncio.gather(super().run(seconds), scrape())
        return sample


def routes(names, backend):
    """Each route twice, the second time in reverse order: a gateway tries them in turn, so a late one is slower."""

    def one(half, name):
        if name == "direct":
            return route(f"{half}-{name}", uri=f"http://{HOST}:{backend.port}")
        return route(f"{half}-{name}", *([ring(sticky=name, group=name, **RINGS[name])] if name in RINGS else []))

    return [one("a", name) for name in names] + [one("b", name) for name in reversed(names)]


async def new_load(gateway, name, keys):
    users = sessions("user", keys)
    if name in CARRIED:
        path = f"/a-{name}?login" if name == "sealed-id" else f"/a-{name}"
        for user, cookie in zip(users, await new_cookies(gateway, path, keys)):
            user.cookie = cookie
    return Load(name, gateway, [f"/a-{name}", f"/b-{name}"], users)


async def warm_loads(gateway, names, keys):
    """Every session has made two requests, as a store writes its pin again at the second."""
    # The JIT sees every route from the start, or it would compile for some and start over.
    await in_turns([await new_load(gateway, name, min(keys, 1000)) for name in names], WARM_UP_SECONDS)
    loads = [await new_load(gateway, name, keys) for name in names]
    wanted = {name: keys if name in CARRIED else 2 * keys for name in RINGS}
    while behind := [load for load in loads if load.sent < wanted.get(load.name, 0)]:
        await in_turns(behind, WARM_UP_SECONDS)
    await in_turns(loads, WARM_UP_SECONDS)
    return loads


async def start(lab, names):
    backends = [await LoginBackend(lab, f"backend-{number}").start() for number in range(BACKENDS)]
    registry = await Registry(lab).start()
    registry.publish("app", backends)
    redis = await Redis(lab).start()
    return await Gateway(lab, "gateway", routes(names, backends[0]), registry, redis, FULL_JVM).start()


async def main(options):
    names = [name for name in NAMES if name in options.only]
    with Lab() as lab:
        gateway = await start(lab, names)
        progress("warming up")
        loads = await warm_loads(gateway, names, options.keys)

        progress("measuring")
        cold, compiling, began = await gateway.cold_decisions(), await gateway.compile_seconds(), time.monotonic()
        met = report_turns(await in_turns(loads, options.turns))
        share = (await gateway.compile_seconds() - compiling) / (time.monotonic() - began)
        progress(f"the JIT was busy {share:.0%} of that time")

        pair = [load for load in loads if load.name in ("round-robin", "memory")]
        if len(pair) == 2 and options.rounds:
            scraped = ScrapedLoad("scraped", gateway, ["/a-memory", "/b-memory"], sessions("user", options.keys))
            met &= report_runs(await alternate([*pair, scraped], options.rounds, 1))
        if await gateway.cold_decisions() != cold:
            raise RunError("Some timed requests found no pin.")

        if options.profile:
            await gateway.jcmd("JFR.start", "name=run", "settings=profile")
            await in_turns(loads, PROFILE_SECONDS)
            await gateway.jcmd("JFR.stop", "name=run", f"filename={options.profile.resolve()}")
    return met


def bounded(figures):
    return spread(figures, ".3f"), "%.3f–%.3f" % median_bounds(figures)


def report_turns(turns):
    speed = {name: [turn.per_second for turn in own] for name, own in turns.items()}
    cpu = {name: [turn.cpu_microseconds for turn in own] for name, own in turns.items()}
    table(
        ["route", "rounds", "requests a second", "gateway CPU a request, µs"],
        ([name, len(speed[name]), spread(speed[name], ",.0f"), spread(cpu[name], ".0f")] for name in turns),
    )
    rows, met = [], True
    for name, base, least in COMPARISONS:
        if name in turns and base in turns:
            faster, dearer = ratios(speed[name], speed[base]), ratios(cpu[name], cpu[base])
            rows.append([f"{name} / {base}", f"{least:.2f}", *bounded(faster), *bounded(dearer)])
            met &= median(faster) >= least
    sure = "its median, 95% sure"
    table(["ratio", "target", "throughput", sure, "gateway CPU a request", sure], rows)
    return met


def report_runs(samples):
    """Only a run of its own shows a route's p99, or has room for a scrape. Runs are few, so a miss must be beyond noise."""
    p99 = ratios(*([run.p99_ms for run in samples[name]] for name in ("memory", "round-robin")))
    scraped = ratios(*([run.per_second for run in samples[name]] for name in ("scraped", "memory")))
    table(
        ["ratio", "target", "measured", "its median, 95% sure"],
        [
            ["p99 of memory / round-robin", f"at most {MOST_P99}", *bounded(p99)],
            ["throughput of memory, scraped every second / not", f"{LEAST_SCRAPED}", *bounded(scraped)],
        ],
    )
    return median_bounds(p99)[0] <= MOST_P99 and median_bounds(scraped)[1] >= LEAST_SCRAPED


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="the routes to run")
    parser.add_argument("--keys", type=int, default=50_000, help="the sessions on each route")
    parser.add_argument("--turns", type=int, default=90, help="the seconds for which the routes take short turns")
    parser.add_argument("--rounds", type=int, default=8, help="runs of one second, for the p99 and a scrape; 0 for none")
    parser.add_argument("--profile", type=Path, help="where to write a flight recording of a further minute of turns")
    arguments = parser.parse_args()
    if arguments.rounds == 1:
        parser.error("a spread needs --rounds of 2 or more")
    run(main(arguments))
