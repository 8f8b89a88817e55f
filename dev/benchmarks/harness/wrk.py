"""Timed load from wrk."""

import itertools
from dataclasses import dataclass

from .lab import BENCHMARKS, HOST, RunError, output, program

CONNECTIONS = 32
TURN = 500  # requests: many times those in flight, yet brief beside the swings of a shared machine


@dataclass
class Sample:
    per_second: float
    p99_ms: float
    cpu_microseconds: float  # the gateway's, for one request


@dataclass
class Turn:
    per_second: float
    cpu_microseconds: float


class Load:
    """These users' requests to one gateway, spread over these paths. Each run goes on where the last one stopped."""

    def __init__(self, name, gateway, paths, users, body=None):
        self.name = name
        self.gateway = gateway
        self.sent = 0
        lines = (_line(path, user, body and body(user)) for path, user in zip(itertools.cycle(paths), users))
        self.file = gateway.lab.write(f"{name}.requests", "\n".join(lines))

    async def run(self, seconds):
        cpu_before = self.gateway.cpu_seconds()
        (requests, microseconds, p99), _ = await _wrk([self], seconds)
        cpu = self.gateway.cpu_seconds() - cpu_before
        self.sent += int(requests)
        return Sample(requests / microseconds * 1e6, p99 / 1e3, cpu / requests * 1e6)


def _line(path, user, body):
    headers = user.headers() | ({"Content-Length": len(body)} if body else {})
    return "\t".join([path, *(f"{name}: {value}" for name, value in headers.items())]) + (f"\f{body}" if body else "")


async def _wrk(loads, seconds):
    """The run's requests, microseconds and p99, and the lines before them."""
    printed = await output(
        program("wrk"),
        *("-t", 1, "-c", CONNECTIONS, "-d", seconds, "--timeout", 30),
        *("-s", BENCHMARKS / "harness/requests.lua", f"http://{HOST}:{loads[0].gateway.port}"),
        *("--", TURN, loads[0].gateway.process.pid, *(word for load in loads for word in (load.file, load.sent))),
    )
    *lines, summary = printed.splitlines()
    requests, microseconds, p99, errors = map(float, summary.split())
    if errors or not requests:
        raise RunError(f"{', '.join(load.name for load in loads)}: {errors:.0f} of {requests:.0f} requests failed.")
    return (requests, microseconds, p99), lines


async def in_turns(loads, seconds):
    """Each load's turns, one a round, from one run in which they take short turns."""
    _, lines = await _wrk(loads, seconds)
    turns = [[] for _ in loads]
    for _, number, *figures in (line.split() for line in lines if line.startswith("turn")):
        turns[int(number)].append(Turn(*map(float, figures)))
    for load, taken in zip(loads, turns):
        # The last few may not have arrived, and wrk begins by making a request that it does not send.
        load.sent += TURN * len(taken) - CONNECTIONS
    rounds = min(map(len, turns))
    return {load.name: taken[:rounds] for load, taken in zip(loads, turns)}


async def new_cookies(gateway, path, count):
    """The cookies that so many requests without one are given."""
    printed = await output(
        program("wrk"),
        *("-t", 1, "-c", CONNECTIONS, "-d", 120, "--timeout", 30),
        *("-s", BENCHMARKS / "harness/cookies.lua", f"http://{HOST}:{gateway.port}{path}", "--", count),
    )
    cookies = [line.split()[1] for line in printed.splitlines() if line.startswith("cookie")]
    if len(cookies) != count:
        raise RunError(f"{path} set {len(cookies)} cookies, not {count}.")
    return cookies


async def alternate(loads, rounds, seconds):
    """Each load's samples, one a round. The order turns round each time, so that drift falls on all alike."""
    samples = {load.name: [] for load in loads}
    for number in range(rounds):
        for load in reversed(loads) if number % 2 else loads:
            samples[load.name].append(await load.run(seconds))
    return samples


def ratios(figures, base):
    """Each figure over that of the base in the same round."""
    return [figure / other for figure, other in zip(figures, base)]
