"""Two gateways or two proxies, and how an operator tells them of a change."""

import asyncio
import math
from collections import Counter

from .client import actuator
from .gateway import Gateway, peers, ring, route, split
from .peers import HAProxy
from .servers import Redis, Registry, Sentinel
from .sessions import ROOMS

NAMES = ("gateway-1", "gateway-2")


class Rings:
    """Two gateways with these arguments of Ring, and no tuning. Each reads its own replica of the registry."""

    def __init__(self, lab, **arguments):
        self.registries = [Registry(lab, f"registry-{number}") for number in (1, 2)]
        self.redis = []
        self.sentinel = None
        if arguments.get("sticky") == "redis":
            master = Redis(lab, "master")
            self.redis = [master, Redis(lab, "replica", master)]
            self.sentinel = Sentinel(lab, master)
        settings = {
            "gateway.ring.refresh-interval": None,
            "management.endpoints.web.exposure.include": "health,refresh,ring",
            "management.endpoint.ring.access": "unrestricted",
        }
        # Rooms have the README's line, since their members have no cookie and no id.
        routes = [route("app", {"name": "Ring", "args": arguments}, path="/"), route("rooms", ring(), path=ROOMS)]
        self.gateways = [
            Gateway(lab, name, routes, registry, self.sentinel, settings=settings | own)
            for name, registry, own in zip(NAMES, self.registries, peers(lab, 2))
        ]

    async def start(self):
        for server in filter(None, (*self.registries, *self.redis, self.sentinel, *self.gateways)):
            await server.start()

    async def publish(self, backends, reaches=len(NAMES)):
        for registry in self.registries[:reaches]:
            registry.publish("app", backends)

    async def split(self, canary, recall=False):
        await asyncio.gather(*(gateway.refresh(split(canary, recall)) for gateway in self.gateways))

    async def drain(self, backend, seconds):
        """Returns at the deadline."""
        order = {"instance": backend.name, "drain": True, "deadline": f"{seconds}s"}
        await asyncio.gather(*(actuator(one.actuator_port, "ring/services/app", order) for one in self.gateways))
        await asyncio.sleep(seconds)


class Proxies:
    """Two of a peer. None has versions or deadlines, so this does the sums and keeps the time, as a script would."""

    registries = redis = ()

    def __init__(self, lab, kind, backends):
        if kind is HAProxy:
            self.gateways = [HAProxy(lab, name, "haproxy-sticky.cfg", backends) for name in NAMES]
            for proxy in self.gateways:
                proxy.peers = self.gateways
        else:
            self.gateways = [kind(lab, name) for name in NAMES]
        self._listed = []
        self._shares = {"v1": 100}

    async def start(self):
        for proxy in self.gateways:
            await proxy.start()

    async def publish(self, backends, reaches=len(NAMES)):
        self._listed = backends
        taking = [backend for backend in backends if not backend.draining]
        sizes = Counter(backend.version for backend in taking)
        whole = math.lcm(*sizes.values())
        weights = {
            one: self._shares[one.version] * whole // sizes[one.version] if one in taking else 0 for one in backends
        }
        unit = math.gcd(*weights.values())
        for proxy in self.gateways[:reaches]:
            await proxy.publish({backend: weight // unit for backend, weight in weights.items()})

    async def split(self, canary, recall=False):
        self._shares = {"v1": 100 - canary, "v2": canary}
        await self.publish([backend for backend in self._listed if not recall or backend.version != "v2"])

    async def drain(self, backend, seconds):
        backend.draining = True
        await self.publish(self._listed)
        await asyncio.sleep(seconds)
        await self.publish([other for other in self._listed if other is not backend])
