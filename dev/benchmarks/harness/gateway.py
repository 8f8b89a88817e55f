"""The sample gateway, as a process."""

import base64
import json
import os
import re
import secrets
import zipfile
from pathlib import Path

from .client import KEY_HEADER, fetch
from .lab import BENCHMARKS, HOST, RunError, Server, output, program
from .trees import WORKING_TREE, javac, working_tree

ROUTES = "spring.cloud.gateway.server.webflux.routes"
HTTP_CLIENT = "spring.cloud.gateway.server.webflux.httpclient"
REGISTRY_CLIENT = BENCHMARKS / "harness/HttpRegistry.java"
SECRET = base64.b64encode(secrets.token_bytes(32)).decode()

# For runs that count: they are over before the optimising compiler would pay off.
LIGHT_JVM = (
    *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m", "-Xmn32m"),
    # A full collection must leave no dead space and none of Spring's soft caches, which would be counted as live.
    *("-XX:MarkSweepDeadRatio=0", "-XX:SoftRefLRUPolicyMSPerMB=0"),
)
# For runs that time. One event loop is the bottleneck by design, which leaves another core to wrk and the backends.
FULL_JVM = (
    *("-XX:+UseParallelGC", "-Xms512m", "-Xmx512m", "-XX:+UseTransparentHugePages"),
    "-Dreactor.netty.ioWorkerCount=1",
    # With retransform, starting a recording would throw compiled code away.
    "-XX:FlightRecorderOptions=retransform=false,stackdepth=512",
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"),  # so that a profile names inlined methods
)


def retry(times):
    """Spring's filter, which repeats a GET after a 5xx, a broken connection or a timeout."""
    return {"name": "Retry", "args": {"retries": times}}


def ring(**arguments):
    named = {name.replace("_", "-"): value for name, value in arguments.items()}
    return {"name": "Ring", "args": {"key": f"header:{KEY_HEADER}"} | named}


def split(canary, recall=False):
    """The settings that give v2 this many percent of the new sessions, and v1 the rest."""
    return {"gateway.ring.split": {"shares": {"v1": 100 - canary, "v2": canary}, "recall": ["v2"] if recall else []}}


def peers(lab, count):
    """For each of so many gateways, the settings by which it finds the others."""
    ports = [lab.port() for _ in range(count)]
    return [{"gateway.ring.peers": {"port": own, "addresses": [f"{HOST}:{port}" for port in ports]}} for own in ports]


def route(name, *filters, uri="lb://app", path=None):
    return {"id": name, "uri": uri, "predicates": [f"Path={path or '/' + name}"], "filters": list(filters)}


def class_path(lab, tree):
    """The tree's sample, unpacked once for the run, and the registry's client."""
    unpacked = lab.directory / f"sample-{tree.name}"
    path = f"{unpacked}/BOOT-INF/classes:{unpacked}/BOOT-INF/lib/*"
    if not unpacked.exists():
        if not tree.sample.exists():
            working_tree("sample-gateway")
        with zipfile.ZipFile(tree.sample) as jar:
            jar.extractall(unpacked)
        javac(REGISTRY_CLIENT, path, unpacked / "BOOT-INF/classes")
    return path


def add_class(lab, source):
    """Compiles a source beside the working tree's sample, for spring.main.sources to name."""
    path = class_path(lab, WORKING_TREE)
    javac(source, path, path.split(":")[0])


class Gateway(Server):
    def __init__(self, lab, name, routes, registry, redis=None, jvm=LIGHT_JVM, settings=None, tree=WORKING_TREE):
        super().__init__(lab, name)
        self._java = [program("java"), *jvm, "-cp", class_path(lab, tree)]
        self.actuator_port = lab.port()  # on the main port, each request would first be matched against its paths
        self._settings = {
            "server.address": HOST,
            "server.port": self.port,
            "management.server.address": HOST,
            "management.server.port": self.actuator_port,
            "spring.main.sources": "HttpRegistry",
            "registry.url": f"http://{HOST}:{registry.port}",
            ROUTES: routes,
            "gateway.ring.refresh-interval": "1s",
            "gateway.ring.secrets": [SECRET],
            # Spring's own timers of every request would only dilute what Ring costs.
            "management.observations.enable.http": False,
            "spring.cloud.gateway.server.webflux.observability.enabled": False,
            "spring.cloud.gateway.server.webflux.metrics.enabled": False,
            "management.endpoints.web.exposure.include": "health,prometheus,refresh",
            "management.endpoint.refresh.access": "unrestricted",
            "management.endpoint.health.probes.enabled": True,
        }
        if redis:
            self._settings |= redis.settings
        self._settings |= settings or {}
        self._write_settings()

    def command(self):
        return [*self._java, "dev.gatewaylb.sample.SampleGateway", f"--spring.config.location={self.name}.yml"]

    async def ready(self):
        return (await fetch(self.actuator_port, "/actuator/health/readiness")).status == 200 and await super().ready()

    async def refresh(self, settings):
        self._settings |= settings
        self._write_settings()
        response = await fetch(self.actuator_port, "/actuator/refresh", {"Content-Length": 0}, "POST")
        if response.status != 200:
            raise RunError(f"The refresh got status {response.status}.")

    async def metrics(self):
        """Each Prometheus series, with its labels, and its value."""
        lines = (await fetch(self.actuator_port, "/actuator/prometheus")).body.splitlines()
        return {series: float(value) for series, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}

    async def compile_seconds(self):
        """How long the JIT has been at work."""
        series = await self.metrics()
        return sum(value for name, value in series.items() if name.startswith("jvm_compilation_time_ms")) / 1000

    async def cold_decisions(self):
        """How many requests found no pin."""
        decisions = {name: value for name, value in (await self.metrics()).items() if "gateway_ring_decisions" in name}
        return sum(value for name, value in decisions.items() if '"pinned"' not in name)

    async def jcmd(self, *words):
        return await output(program("jcmd"), "-J-XX:TieredStopAtLevel=1", self.process.pid, *words)

    async def live_heap(self):
        """Bytes that survive a full collection."""
        return int(re.search(r"^Total +\d+ +(\d+)", await self.jcmd("GC.class_histogram"), re.MULTILINE)[1])

    def threads(self):
        return len(os.listdir(f"/proc/{self.process.pid}/task"))

    def sockets(self):
        return sum(descriptor.is_socket() for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir())

    def _write_settings(self):
        given = {name: value for name, value in self._settings.items() if value is not None}
        self.lab.write(f"{self.name}.yml", json.dumps(given, indent=1))  # JSON is YAML
