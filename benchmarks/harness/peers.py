"""HAProxy and nginx as processes, from the configurations in peers/."""

import asyncio
import re
import signal
from string import Template

from .lab import BENCHMARKS, HOST, RunError, Server, program
from .servers import nginx_command


def _configuration(server, file, **values):
    template = Template((BENCHMARKS / "peers" / file).read_text())
    return template.safe_substitute(name=server.name, address=f"{HOST}:{server.port}", **values)


class HAProxy(Server):
    """Knows every backend that the run will use. Those not listed wait in maintenance."""

    def __init__(self, lab, name, file, backends):
        super().__init__(lab, name)
        self.file = file
        self.backends = self.listed = backends
        self.peer_port = lab.port()
        self.peers = []
        self._socket = lab.directory / f"{name}.sock"

    def command(self):
        servers = "\n".join(
            f"    server {backend.name} {HOST}:{backend.port} id {number}{'' if backend in self.listed else ' disabled'}"
            for number, backend in enumerate(self.backends, 1)
        )
        peers = "\n".join(f"    peer {peer.name} {HOST}:{peer.peer_port}" for peer in self.peers)
        text = _configuration(self, self.file, servers=servers, peers=peers, socket=self._socket)
        return [program("haproxy"), "-db", "-f", self.lab.write(f"{self.name}.cfg", text)]

    async def ready(self):
        """Not before it has copied the stick table of the peers that are up."""
        others = [await peer._pins() for peer in self.peers if peer is not self and peer.alive]
        return await super().ready() and all([await self._pins() >= pins for pins in others])

    async def publish(self, listed):
        self.listed = list(listed)
        for backend in self.backends if self.alive else []:
            state = "maint" if backend not in listed else "drain" if backend.draining else "ready"
            if refusal := await self._call(f"set server app/{backend.name} state {state}"):
                raise RunError(f"HAProxy refused a change: {refusal}")

    async def _pins(self):
        return int(re.search(r"used:(\d+)", await self._call("show table"))[1])

    async def _call(self, command):
        reader, writer = await asyncio.open_unix_connection(self._socket)
        writer.write(f"{command}\n".encode())
        answer = await reader.read()
        writer.close()
        return answer.decode().strip()


class Nginx(Server):
    listed = ()

    def command(self):
        servers = "\n".join(f"    server {HOST}:{backend.port};" for backend in self.listed if not backend.draining)
        return nginx_command(self, _configuration(self, "nginx.conf", servers=servers), master=True)

    async def publish(self, listed):
        self.listed = list(listed)
        if self.alive:
            self.command()  # writes the file that the reload reads
            self.process.send_signal(signal.SIGHUP)
