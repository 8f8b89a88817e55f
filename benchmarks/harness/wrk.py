"""Timed load from wrk."""

import itertools
from dataclasses import dataclass

from .lab import BENCHMARKS, HOST, RunError, output, program

CONNECTIONS = 32


@dataclass
class Sample:
    per_second: float
    p99_ms: float
    cpu_microseconds: float  # the gateway's, for one request


class Load:
    """These users' requests to one gateway, spread over these paths. Each run goes on where the last one stopped."""

    def __init__(self, name, gateway, paths, users):
        self.name = name
        self.gateway = gateway
        self.sent = 0
        lines = (
            "\t".join([path, *(f"{header}: {value}" for header, value in user.headers().items())])
            for path, user in zip(itertools.cycle(paths), users)
        )
        self._file = gateway.lab.write(f"{name}.requests", "\n".join(lines))

    async def run(self, seconds):
        cpu_before = self.gateway.cpu_seconds()
        printed = await output(
            program("wrk"),
            *("-t", 1, "-c", CONNECTIONS, "-d", seconds, "--timeout", 30),
            *("-s", BENCHMARKS / "harness/requests.lua", f"http://{HOST}:{self.gateway.port}"),
            *("--", self._file, self.sent),
        )
        cpu = self.gateway.cpu_seconds() - cpu_before
        requests, microseconds, p99, errors = map(float, printed.splitlines()[-1].split())
        if errors or not requests:
            raise RunError(f"{self.name}: {errors:.0f} of {requests:.0f} requests failed.")
        self.sent += int(requests)
        return Sample(requests / microseconds * 1e6, p99 / 1e3, cpu / requests * 1e6)


async def alternate(loads, rounds, seconds):
    """Each load's samples, one a round. The order turns round each time, so that drift falls on all alike."""
    samples = {load.name: [] for load in loads}
    for number in range(rounds):
        for load in reversed(loads) if number % 2 else loads:
            samples[load.name].append(await load.run(seconds))
    return samples


def ratios(samples, base, figure):
    """Each sample's figure over that of the base in the same round."""
    return [getattr(sample, figure) / getattr(other, figure) for sample, other in zip(samples, base)]
