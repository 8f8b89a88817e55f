"""What stands behind and beside a gateway: backends, a registry and Redis."""

import getpass
import grp
import os

from .lab import HOST, Server, output, program


def nginx_command(server, http, master=False):
    """The command for an nginx that runs without root and writes only to the run's directory."""
    scratch = "".join(f"{kind}_temp_path scratch;\n" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = server.lab.write(
        f"{server.name}.conf",
        f"""daemon off;
        user {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name};
        master_process {"on" if master else "off"};
        pid {server.name}.pid;
        error_log stderr;
        events {{ worker_connections 4096; }}
        http {{
            access_log off;
            keepalive_requests 100000000;
            keepalive_timeout 1h;
            {scratch}
            {http}
        }}""",
    )
    return [program("nginx"), "-p", server.lab.directory, "-e", "stderr", "-c", config]


class Backend(Server):
    """A process that answers every request with its name."""

    draining = False
    weight = 1
    version = "v1"

    def command(self):
        return nginx_command(self, f'server {{ listen {HOST}:{self.port}; return 200 "{self.name}"; }}')


async def start_backends(lab, count):
    return [await Backend(lab, f"backend-{number}").start() for number in range(count)]


class Registry(Server):
    """A process that lists each service's instances over HTTP, for HttpRegistry.java to poll."""

    def __init__(self, lab, name="registry"):
        super().__init__(lab, name)
        (lab.directory / name).mkdir()

    def command(self):
        return nginx_command(self, f"server {{ listen {HOST}:{self.port}; root {self.lab.directory / self.name}; }}")

    def publish(self, service, backends):
        lines = (f"{one.name} {one.port} {str(one.draining).lower()} {one.weight} {one.version}\n" for one in backends)
        self.lab.write(f"{self.name}/{service}.instances", "".join(lines))


class Redis(Server):
    """A Redis that keeps nothing over a restart."""

    def __init__(self, lab, name="redis", master=None):
        super().__init__(lab, name)
        self._role = ("--replicaof", HOST, master.port, "--repl-diskless-load", "swapdb") if master else ()

    @property
    def settings(self):
        """What leads a gateway here."""
        return {"spring.data.redis.host": HOST, "spring.data.redis.port": self.port}

    def command(self):
        return [program("redis-server"), "--bind", HOST, "--port", self.port, "--save", "", *self._role]

    async def call(self, *words):
        return await output(program("redis-cli"), "-h", HOST, "-p", self.port, *words)

    async def info(self, section):
        return dict(line.split(":", 1) for line in (await self.call("info", section)).splitlines() if ":" in line)


class Sentinel(Redis):
    """Promotes a replica once the master has been silent for five seconds."""

    def __init__(self, lab, master):
        super().__init__(lab, "sentinel")
        # After a failover that came to nothing, it waits twice the failover-timeout before it tries another.
        rules = ("down-after-milliseconds pins 5000", "failover-timeout pins 10000")
        rules = (f"monitor pins {HOST} {master.port} 1", *rules)
        self._file = lab.write("sentinel.conf", "".join(f"sentinel {rule}\n" for rule in rules))

    @property
    def settings(self):
        sentinel = {"master": "pins", "nodes": f"{HOST}:{self.port}"}
        return {"spring.data.redis": {"sentinel": sentinel, "timeout": "2s"}}

    def command(self):
        server, *options = super().command()
        return [server, self._file, "--sentinel", *options]

    async def master_port(self):
        return int((await self.call("sentinel", "get-master-addr-by-name", "pins")).split()[1])
