"""What stands behind and beside a gateway: backends, a registry and Redis."""

from .lab import HOST, Server, output, program


def nginx_command(server, http, master=False):
    """The command for an nginx that runs without root and writes only to the run's directory."""
    scratch = "".join(f"{kind}_temp_path scratch;\n" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = server.lab.write(
        f"{server.name}.conf",
        f"""daemon off;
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

    def command(self):
        return nginx_command(self, f'server {{ listen {HOST}:{self.port}; return 200 "{self.name}"; }}')


async def start_backends(lab, count):
    return [await Backend(lab, f"backend-{number}").start() for number in range(count)]


class Registry(Server):
    """A process that lists each service's instances over HTTP, for HttpRegistry.java to poll."""

    def __init__(self, lab):
        super().__init__(lab, "registry")

    def command(self):
        return nginx_command(self, f"server {{ listen {HOST}:{self.port}; root {self.lab.directory}; }}")

    def publish(self, service, backends):
        lines = (f"{one.name} {one.port} {str(one.draining).lower()} {one.weight}\n" for one in backends)
        self.lab.write(f"{service}.instances", "".join(lines))


class Redis(Server):
    """A Redis that keeps nothing over a restart."""

    def __init__(self, lab):
        super().__init__(lab, "redis")

    def command(self):
        return [program("redis-server"), "--bind", HOST, "--port", self.port, "--save", ""]

    async def call(self, *words):
        return await output(program("redis-cli"), "-h", HOST, "-p", self.port, *words)

    async def info(self, section):
        return dict(line.split(":", 1) for line in (await self.call("info", section)).splitlines() if ":" in line)
