"""Other proxies as processes, from the configurations in peers/.

Each is told its backends by publish(weights): a whole number for each, where 0 drains it.
"""

import asyncio
import json
import re
import signal
from string import Template

from .client import fetch
from .lab import BENCHMARKS, HOST, RunError, Server, program
from .servers import nginx_command


def _address(server):
    return f"{HOST}:{server.port}"


def _configuration(server, file, **values):
    template = Template((BENCHMARKS / "peers" / file).read_text())
    return template.safe_substitute(name=server.name, host=HOST, address=_address(server), **values)


class HAProxy(Server):
    """Knows every backend that the run will use. Those not listed wait in maintenance."""

    def __init__(self, lab, name, file, backends):
        super().__init__(lab, name)
        self.file = file
        self.backends = backends
        self.weights = dict.fromkeys(backends, 1)
        self.peer_port = lab.port()
        self.peers = []
        self._socket = lab.directory / f"{name}.sock"

    def command(self):
        servers = "\n".join(
            f"    server {backend.name} {_address(backend)} id {number}{'' if backend in self.weights else ' disabled'}"
            for number, backend in enumerate(self.backends, 1)
        )
        peers = "\n".join(f"    peer {peer.name} {HOST}:{peer.peer_port}" for peer in self.peers)
        text = _configuration(self, self.file, servers=servers, peers=peers, socket=self._socket)
        return [program("haproxy"), "-db", "-f", self.lab.write(f"{self.name}.cfg", text)]

    async def ready(self):
        """Not before it has copied the stick table of the peers that are up."""
        others = [await peer._pins() for peer in self.peers if peer is not self and peer.alive]
        return await super().ready() and all([await self._pins() >= pins for pins in others])

    async def publish(self, weights):
        self.weights = weights
        for backend in self.backends if self.alive else []:
            weight = weights.get(backend)
            changes = [f"weight {256 * weight // max(weights.values())}", "state ready"] if weight else []
            for change in changes or ["state maint" if weight is None else "state drain"]:
                if refusal := await self._call(f"set server app/{backend.name} {change}"):
                    raise RunError(f"HAProxy refused a change: {refusal}")

    async def _pins(self):
        return int(re.search(r"used:(\d+)", await self._call("show table"))[1])

    async def _call(self, command):
        reader, writer = await asyncio.open_unix_connection(self._socket)
        writer.write(f"{command}\n".encode())
        answer = await reader.read()
        writer.close()
        return answer.decode().strip()


class _Reloading(Server):
    """Reads its backends from a file, which command() writes."""

    reload_signal = None  # for one that does not watch the file

    async def publish(self, weights):
        self.weights = weights
        self.command()
        if self.alive and self.reload_signal:
            self.process.send_signal(self.reload_signal)


class Nginx(_Reloading):
    reload_signal = signal.SIGHUP

    def command(self):
        servers = "\n".join(
            f"    server {_address(backend)} fail_timeout=30s {f'weight={weight}' if weight else 'drain'};"
            for backend, weight in self.weights.items()
        )
        return nginx_command(self, _configuration(self, "nginx.conf", servers=servers), master=True)


class Caddy(_Reloading):
    reload_signal = signal.SIGUSR1

    def command(self):
        servers, weights = " ".join(map(_address, self.weights)), " ".join(map(str, self.weights.values()))
        taking = " ".join(_address(backend) for backend, weight in self.weights.items() if weight)
        text = _configuration(self, "Caddyfile", servers=servers, weights=weights, open=taking)
        file = self.lab.write(f"{self.name}.caddy", text)
        homes = (f"XDG_{kind}_HOME={self.lab.directory}" for kind in ("DATA", "CONFIG"))
        return ["env", *homes, program("caddy"), "run", "--adapter", "caddyfile", "--config", file]


class Traefik(_Reloading):
    def command(self):
        servers = [{"url": f"http://{_address(backend)}", "weight": weight} for backend, weight in self.weights.items()]
        text = _configuration(
            self,
            "traefik.yml",
            all=json.dumps([server | {"weight": server["weight"] or 1} for server in servers]),
            open=json.dumps([server for server in servers if server["weight"]]),
        )
        (self.lab.directory / self.name).mkdir(exist_ok=True)  # it watches the file's whole directory
        return [
            program("traefik"),
            *("--global.checkNewVersion=false", "--global.sendAnonymousUsage=false"),
            f"--entryPoints.web.address={_address(self)}",
            f"--providers.file.filename={self.lab.write(f'{self.name}/traefik.yml', text)}",
            "--providers.providersThrottleDuration=100ms",
        ]

    async def ready(self):
        """It listens before it has read its routes."""
        return (await fetch(self.port, "/health")).status == 200
