#!/usr/bin/env python3
"""One bad day under live sessions and two gateways: counts failed requests, and sessions moved off a live backend."""

import argparse
import asyncio
import itertools
import random
from collections import Counter
from dataclasses import dataclass, field

from harness.client import Connection, Pace, Session
from harness.gateway import RETRY, Gateway, ring, route
from harness.lab import Lab, RunError, run, until
from harness.peers import HAProxy, Nginx
from harness.report import progress, table
from harness.servers import Backend, Redis, Registry

CONTENDERS = ("cookie", "redis", "memory", "none", "haproxy", "nginx")
MUST_BE_PERFECT = ("cookie", "redis")
CONNECTIONS = 16
TURNOVER = 0.05  # the chance that a session ends after a request, and a new one begins
SETTLE_SECONDS = 2  # for both gateways to hear of a change


@dataclass
class Score:
    requests: int = 0
    failures: Counter = field(default_factory=Counter)
    moved: set = field(default_factory=set)

    def __add__(self, other):
        return Score(self.requests + other.requests, self.failures + other.failures, self.moved | other.moved)

    def __str__(self):
        return f"{self.failures.total():,} / {len(self.moved):,}"


class Traffic:
    """Goes round the live sessions without a pause. A session's requests alternate between the gateways."""

    def __init__(self, gateways, backends, count, rate):
        self.score = Score()
        self._gateways = gateways
        self._in_service = list(gateways)
        self._in_flight = Counter()
        self._backends = {backend.name: backend for backend in backends}
        self._new_sessions = (Session(f"user-{number}") for number in itertools.count())
        self._sessions = list(itertools.islice(self._new_sessions, count))
        self._draining = set()
        self._busy = set()
        self._turn = 0
        self._random = random.Random(1)
        self._pace = Pace(rate)
        self._workers = [asyncio.create_task(self._work()) for _ in range(CONNECTIONS)]

    async def rounds(self, count):
        """Returns when every session has made this many more requests."""
        last = self._turn + count * len(self._sessions)

        async def done():
            for worker in self._workers:
                if worker.done():
                    worker.result()
            return min(self._busy, default=self._turn) >= last

        await until(done, f"{count} rounds of traffic", seconds=600)

    async def finish_sessions_on(self, backends):
        """These backends' users make one more request, and leave."""
        self._draining = {backend.name for backend in backends}
        await self.rounds(1)
        if any(session.backend in self._draining for session in self._sessions):
            raise RunError("A draining backend still gets new sessions.")

    async def take_out(self, gateway):
        """As the load balancer in front of the gateways would, before a restart."""
        self._in_service.remove(gateway)

        async def idle():
            return not self._in_flight[gateway]

        await until(idle, f"{gateway.name} to finish its requests")

    def put_back(self):
        self._in_service = list(self._gateways)

    async def stop(self):
        for worker in self._workers:
            worker.cancel()
        await asyncio.wait(self._workers)

    async def _work(self):
        connections = {gateway: Connection(gateway.port) for gateway in self._gateways}
        while True:
            await self._pace.wait()
            turn = self._turn
            self._turn += 1
            self._busy.add(turn)
            lap, place = divmod(turn, len(self._sessions))
            session = self._sessions[place]
            home = session.backend
            await self._visit(session, connections, lap + place)
            # Both, because gateways that share no pins may each keep a session on a backend of their own.
            if self._draining & {home, session.backend} or self._random.random() < TURNOVER:
                self._sessions[place] = next(self._new_sessions)
                await self._visit(self._sessions[place], connections, lap + place)
            self._busy.remove(turn)

    async def _visit(self, session, connections, choice):
        gateway = self._in_service[choice % len(self._in_service)]
        home = session.backend
        self.score.requests += 1
        self._in_flight[gateway] += 1
        try:
            if await session.visit(connections[gateway]) != home and home and self._backends[home].alive:
                self.score.moved.add(session.key)
        except OSError as failure:
            self.score.failures[str(failure)] += 1
        finally:
            self._in_flight[gateway] -= 1


class Day:
    """The script, which is the same for every contender."""

    def __init__(self, lab, contender):
        self.old = [Backend(lab, f"old-{number}") for number in range(6)]
        self.new = [Backend(lab, f"new-{number}") for number in range(6)]
        self.victim = self.old[0]
        self.listed = []
        self.registry = self.redis = self.traffic = None
        names = ("gateway-1", "gateway-2")
        if contender == "haproxy":
            self.gateways = [HAProxy(lab, name, "haproxy-sticky.cfg", self.old + self.new) for name in names]
            for proxy in self.gateways:
                proxy.peers = self.gateways
        elif contender == "nginx":
            self.gateways = [Nginx(lab, name) for name in names]
        else:
            self.registry = Registry(lab)
            self.redis = Redis(lab) if contender == "redis" else None
            routes = [route("app", ring(sticky=contender), RETRY, path="/")]
            self.gateways = [Gateway(lab, name, routes, self.registry, self.redis) for name in names]

    async def play(self, sessions, rate):
        """Each step's score. A contender that has no registry or no Redis cannot lose it."""
        steps = {
            "start": lambda: self.traffic.rounds(2),
            "scale out": self.scale_out,
            "kill a backend": self.kill_backend,
            "bring it back": self.bring_backend_back,
            "replace all": self.replace_all,
            "restart a gateway": self.restart_gateway,
            "lose the registry": self.registry and (lambda: self.lose(self.registry)),
            "lose Redis": self.redis and (lambda: self.lose(self.redis)),
        }
        await self.join(self.old[:5])
        for server in filter(None, (self.registry, self.redis, *self.gateways)):
            await server.start()
        self.traffic = Traffic(self.gateways, self.old + self.new, sessions, rate)
        scores = dict.fromkeys(steps)
        try:
            for name, step in steps.items():
                if step:
                    score = self.traffic.score = scores[name] = Score()
                    await step()
                    progress(f"  {name}: {score} in {score.requests:,} requests {dict(score.failures) or ''}")
        finally:
            await self.traffic.stop()
        return scores

    async def scale_out(self):
        await self.join(self.old[5:])
        await self.traffic.rounds(1)

    async def kill_backend(self):
        self.victim.kill()
        await self.traffic.rounds(1)  # nobody has told the gateways yet
        await self.leave([self.victim])

    async def bring_backend_back(self):
        await self.join([self.victim])
        await self.traffic.rounds(1)

    async def replace_all(self):
        # In two waves, which leaves sessions where no hash would put them: the later steps then have something to lose.
        for wave in (slice(0, 3), slice(3, 6)):
            for backend in self.old[wave]:
                backend.draining = True
            await self.join(self.new[wave])
            await self.traffic.finish_sessions_on(self.old[wave])
            await self.leave(self.old[wave])
            for backend in self.old[wave]:
                await backend.stop()

    async def restart_gateway(self):
        gateway = self.gateways[0]
        await self.traffic.take_out(gateway)
        await gateway.stop()
        await gateway.start()
        self.traffic.put_back()
        await self.traffic.rounds(2)  # so that every session passes through it

    async def lose(self, server):
        server.kill()
        await self.traffic.rounds(1)
        await server.start()
        await asyncio.sleep(SETTLE_SECONDS)
        await self.traffic.rounds(1)

    async def join(self, backends):
        for backend in backends:
            await backend.start()
        await self.publish(self.listed + backends)

    async def leave(self, backends):
        await self.publish([backend for backend in self.listed if backend not in backends])

    async def publish(self, listed):
        self.listed = listed
        if self.registry:
            self.registry.publish("app", listed)
        else:
            for proxy in self.gateways:
                await proxy.publish(listed)
        await asyncio.sleep(SETTLE_SECONDS)


async def main(options):
    rows, met = [], True
    for contender in options.only:
        progress(contender)
        with Lab() as lab:
            scores = await Day(lab, contender).play(options.sessions, options.rate)
        total = sum(filter(None, scores.values()), Score())
        rows.append([contender, *(str(score or "–") for score in scores.values()), str(total), total.requests])
        met &= contender not in MUST_BE_PERFECT or not (total.failures or total.moved)
    table(["failed / moved", *scores, "whole day", "requests"], rows)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="the contenders to run")
    parser.add_argument("--sessions", type=int, default=10_000, help="live sessions")
    parser.add_argument("--rate", type=int, default=4_000, help="the most requests a second")
    run(main(parser.parse_args()))
