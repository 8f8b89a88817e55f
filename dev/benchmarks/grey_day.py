#!/usr/bin/env python3
"""A day of deploys and grey failures under live sessions, on two gateways: counts what each event costs the users."""

import argparse
import asyncio
import contextlib
import os
import time
from pathlib import Path

from harness.client import KEY_HEADER
from harness.contenders import Proxies, Rings
from harness.lab import Lab, run
from harness.peers import Caddy, HAProxy, Nginx, Traefik
from harness.report import progress, table
from harness.rooms import Rooms
from harness.sessions import ROOMS, SESSION_COOKIE, Crowd, Ledger, SessionBackend
from plot import draw

# Each as the README or its own first example has it.
MODES = {
    "auto": {"key": f"header:{KEY_HEADER}"},
    "cookie": {"sticky": "cookie"},
    "redis": {"sticky": "redis", "key": f"header:{KEY_HEADER}"},
    "sealed-id": {"sticky": "sealed-id", "learn": f"cookie:{SESSION_COOKIE}"},
}
PEERS = {"HAProxy": HAProxy, "nginx": Nginx, "Traefik": Traefik, "Caddy": Caddy}

INTERVAL = 2  # seconds between a user's requests
PATIENCE = 10  # seconds until a user gives a request up
SETTLE = 5.5  # seconds for both gateways to hear of a change, at their default interval
LAP = 2 * INTERVAL + 0.5  # seconds in which every session reaches both gateways
DEADLINE = 10
STAGGER = 1  # seconds between contenders: if all reloaded at once, the machine would stall everyone's requests


class Day:
    """The script, which is the same for every contender. Each has backends and users of its own."""

    def __init__(self, lab, name, starting):
        self.name = name
        self.ledger = Ledger(["/", ROOMS])
        self.spare = [SessionBackend(lab, f"backend-{number}", self.ledger) for number in range(24)]
        self.canaries = [SessionBackend(lab, f"canary-{number}", self.ledger, "v2") for number in range(2)]
        self.listed = []
        self.flaws = []
        if name in MODES:
            self.contender = Rings(lab, **MODES[name])
        else:
            self.contender = Proxies(lab, PEERS[name], self.spare + self.canaries)
        self._starting = starting  # a lock: JVMs that started together would starve everyone

    async def start(self):
        self.listed = [await backend.start() for backend in self._take(5)]
        await self.contender.publish(self.listed)
        async with self._starting:
            await self.contender.start()

    def open(self, sessions):
        self.crowd = Crowd(self.ledger, self.contender.gateways, INTERVAL, PATIENCE, seed=1)
        self.crowd.add(sessions, "/", self.contender.gateways)
        self.rooms = Rooms(self.ledger, self.crowd, self.contender.gateways, sessions // 5, INTERVAL, PATIENCE)

    async def play(self, event, delay):
        """The event's scores by path, or None for a contender that has no registry or no Redis to lose."""
        action, needs = EVENTS[event]
        await asyncio.sleep(delay)
        scores = self.ledger.turn_page()
        await asyncio.sleep(0.5)  # so that no request of the last event meets this one
        for score in scores.values():
            score.began = time.monotonic()
        applies = not needs or getattr(self.contender, needs)
        if applies:
            await action(self)
        await asyncio.sleep(LAP)
        await self.crowd.settle()
        for score in scores.values():
            score.over = True
        return scores if applies else None

    async def scale_out(self):
        await self._join(self._take(1))

    async def scale_out_and_restart(self):
        await self.scale_out()
        await asyncio.sleep(LAP)
        for gateway in self.contender.gateways:
            async with self._starting:
                for score in self.ledger.scores.values():
                    score.began = time.monotonic()  # it has waited for its turn
                async with self.crowd.without(gateway):
                    await gateway.stop()
                    await gateway.start()
                await asyncio.sleep(INTERVAL)

    async def omit(self):
        """For as long as it takes each gateway to read one list."""
        await self.contender.publish(self.listed[1:])
        await asyncio.sleep(SETTLE)
        await self.contender.publish(self.listed)
        await asyncio.sleep(SETTLE)

    async def refuse(self):
        await self.listed[1].refuse(0.3)

    async def slow_redis(self):
        master, _ = self.contender.redis
        for _ in range(30):
            await master.freeze(0.3)
            await asyncio.sleep(0.01)

    async def get_stuck(self):
        victim = self.listed[0]
        victim.hung = victim.stuck = True
        await asyncio.sleep(80)
        await self._replace([victim])

    async def die_behind_sidecar(self):
        victim = self.listed[0]
        await victim.die_behind_sidecar()
        await asyncio.sleep(20)
        await self._replace([victim])

    async def hang_majority(self):
        await self._hang(self.listed[: len(self.listed) // 2 + 1])

    async def lose_redis(self):
        await self._lose(self.contender.redis)

    async def lose_registry(self):
        await self._lose(self.contender.registries)

    async def pause(self):
        await self.listed[0].pause(5)

    async def burst_of_500s(self):
        await self.listed[1].fail_first_tries("500", 10)

    async def hang(self):
        await self._hang([self.listed[2]])

    async def crash(self):
        """The registry lists the dead instance throughout. It comes back empty."""
        victim = self.listed[0]
        victim.kill()
        await asyncio.sleep(10)
        await victim.start()

    async def raise_canary(self):
        await self.contender.split(10)
        await self._join(self.canaries)
        await asyncio.sleep(LAP)
        await self.contender.split(50)
        await asyncio.sleep(2 * LAP)
        self._expect(self._users_on(self.canaries), "the canary got no session")

    async def freeze_redis(self):
        master, replica = self.contender.redis
        await master.freeze(15)
        self._expect(await self.contender.sentinel.master_port() == replica.port, "Sentinel promoted no replica")

    async def recall_canary(self):
        for backend in self.canaries:
            backend.evacuated = True
        await self.contender.split(0, recall=True)
        await self._empty(self.canaries)

    async def drain(self):
        victim = self.listed[1]
        # A move counts as asked for only in the last tenth of the time.
        asyncio.get_running_loop().call_later(0.9 * DEADLINE, setattr, victim, "evacuated", True)
        await self.contender.drain(victim, DEADLINE)
        await self._empty([victim])

    async def replace_all(self):
        old = self.listed
        await self._join(self._take(len(old)))
        for wave in (old[:2], old[2:]):
            for backend in wave:
                backend.draining = True
            await self.contender.publish(self.listed)
            await asyncio.sleep(SETTLE + LAP)
            self.crowd.leaving = [backend.name for backend in wave]
            await self._empty(wave)

    async def stale_gateway(self):
        """One gateway hears of two new instances 15 s after the other."""
        await self._join(self._take(2), lag=15)
        await asyncio.sleep(2 * LAP)
        self._expect(any(backend.sessions for backend in self.listed[-2:]), "the new instances got no session")

    async def _lose(self, servers):
        for server in servers:
            server.kill()
        await asyncio.sleep(LAP)
        for server in servers:
            await server.start()
        await asyncio.sleep(SETTLE)

    def _take(self, count):
        return [self.spare.pop(0) for _ in range(count)]

    async def _join(self, backends, lag=0):
        """Returns once they take new sessions. The second gateway hears of them `lag` seconds after the first."""
        self.listed = self.listed + [await backend.start() for backend in backends]
        if lag:
            await self.contender.publish(self.listed, reaches=1)
            await asyncio.sleep(lag)
        await self.contender.publish(self.listed)
        await asyncio.sleep(SETTLE)

    async def _hang(self, victims):
        for victim in victims:
            victim.hung = True
        pauses = [asyncio.create_task(victim.pause(60)) for victim in victims]
        await asyncio.sleep(20)
        await self._stop(victims)
        for pause in pauses:
            pause.cancel()

    async def _replace(self, backends):
        self.listed = self.listed + [await backend.start() for backend in self._take(len(backends))]
        await self._stop(backends)

    async def _empty(self, backends):
        """Stops backends whose sessions should all leave at their next request."""
        await asyncio.sleep(LAP)
        self._expect(not self._users_on(backends), f"{backends[0].name} still has sessions")
        await self._stop(backends)

    async def _stop(self, backends):
        self.listed = [backend for backend in self.listed if backend not in backends]
        for backend in backends:
            backend.kill()
        await self.contender.publish(self.listed)
        await asyncio.sleep(SETTLE)

    def _users_on(self, backends):
        return sum(map(self.crowd.on, backends))

    def _expect(self, fact, otherwise):
        """So that a contender cannot score well by ignoring its operator."""
        if not fact:
            self.flaws.append(f"The figures of {self.name} do not count: {otherwise}.")


# In the day's order. The outages follow changes, which leave sessions where no hash would put them.
EVENTS = {
    "scale out": (Day.scale_out, None),
    "scale out, then restart each gateway": (Day.scale_out_and_restart, None),
    "a slow Redis": (Day.slow_redis, "redis"),
    "Redis restarts empty": (Day.lose_redis, "redis"),
    "the registry is down": (Day.lose_registry, "registries"),
    "one list omits an instance": (Day.omit, None),
    "a refusal of 0.3 s": (Day.refuse, None),
    "a pause of 5 s": (Day.pause, None),
    "a burst of 500s": (Day.burst_of_500s, None),
    "a hang": (Day.hang, None),
    "a crash that the registry misses": (Day.crash, None),
    "stuck workers": (Day.get_stuck, None),
    "dead behind a sidecar": (Day.die_behind_sidecar, None),
    "raise a canary": (Day.raise_canary, None),
    "a frozen Redis master": (Day.freeze_redis, "redis"),
    "recall the canary": (Day.recall_canary, None),
    "a drain with a deadline": (Day.drain, None),
    "replace every instance": (Day.replace_all, None),
    "one gateway's list is stale": (Day.stale_gateway, None),
    "a majority hangs": (Day.hang_majority, None),
}


def total(scores, figure):
    """Over events and both kinds of user."""
    return sum(figure(score) for by_path in scores if by_path for score in by_path.values())


def lost(score):
    return len(score.lost)


def misses(results, names):
    """The target: no mode loses a session needlessly, and each loses fewer over the day than every proxy."""
    day = {name: total([scores[name] for scores in results.values()], lost) for name in names}
    for name, sessions in day.items():
        if name in MODES and sessions:
            yield f"{name} lost {sessions} sessions."
        if name in PEERS and not sessions:
            yield f"{name} lost no session either."


def report(results, names):
    """Prints the tables, and returns them."""

    def tabulate(heading, cell, shown, *more):
        rows = [
            [event, *(cell(score) if score else "–" for score in scores.values())]
            for event, scores in results.items()
            if any(score and shown(score) for score in scores.values())
        ]
        return table([heading, *(f"`{name}`" if name in MODES else name for name in names)], [*rows, *more])

    def cost(*scores):
        return f"{total(scores, lost):,} / {total(scores, lambda score: score.failed):,}"

    def recovery(by_path):
        return max(score.recovery for score in by_path.values())

    days = [[scores[name] for scores in results.values() if scores[name]] for name in names]
    progress(f"Each contender got at least {min(total(day, lambda score: score.requests) for day in days):,} requests.")
    sums = (
        ["whole day", *(cost(*day) for day in days)],
        ["of that, in rooms", *(cost(*({ROOMS: scores[ROOMS]} for scores in day)) for day in days)],
    )
    ended = (
        ["moved as asked", *(total(day, lambda score: len(score.asked)) for day in days)],
        ["lost with their instance", *(total(day, lambda score: len(score.died)) for day in days)],
    )
    return (
        tabulate("lost / failed", cost, lambda scores: True, *sums)
        + tabulate("seconds until recovery", lambda scores: f"{recovery(scores):.1f}", recovery)
        + tabulate("for a good reason", None, lambda scores: False, *ended)
    )


def busy_seconds():
    """The CPU time of the whole machine."""
    with open("/proc/stat") as stat:
        user, nice, system, _, _, hard, soft = map(int, stat.readline().split()[1:8])
    return (user + nice + system + hard + soft) / os.sysconf("SC_CLK_TCK")


async def main(options):
    results = {}
    with contextlib.ExitStack() as labs:
        starting = asyncio.Lock()
        days = [Day(labs.enter_context(Lab()), name, starting) for name in options.only]
        await asyncio.gather(*(day.start() for day in days))
        for day in days:
            day.open(options.sessions)
            await asyncio.sleep(INTERVAL)
        await asyncio.sleep(2 * LAP)  # not scored: the JVMs load their classes
        began, busy_before = time.monotonic(), busy_seconds()
        for event in (event for event in EVENTS if any(word in event for word in options.events)):
            scores = await asyncio.gather(*(day.play(event, turn * STAGGER) for turn, day in enumerate(days)))
            results[event] = dict(zip(options.only, scores))
            progress(event)
            for name, by_path in results[event].items():
                for path, score in (by_path or {}).items():
                    if score.lost or score.failures:
                        progress(f"  {name} {path}: lost {len(score.lost)}, failed {dict(score.failures)}")
        seconds = time.monotonic() - began
        progress(f"The events took {seconds:.0f} s, with {(busy_seconds() - busy_before) / seconds:.1f} cores busy.")
        await asyncio.gather(*(day.crowd.stop() for day in days))
        for day in days:
            day.rooms.stop()
    tables = report(results, options.only)
    if options.picture:
        options.picture.write_text(draw(tables))
    missed = [*misses(results, options.only), *(flaw for day in days for flaw in day.flaws)]
    for miss in missed:
        progress(miss)
    return not missed


if __name__ == "__main__":
    contenders = [*MODES, *PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=contenders, default=contenders, help="the contenders to run")
    parser.add_argument("--events", nargs="+", default=[""], metavar="WORD", help="only events with one of these words")
    parser.add_argument("--sessions", type=int, default=50, help="live sessions of each contender")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="where to draw the result, as SVG")
    run(main(parser.parse_args()))
