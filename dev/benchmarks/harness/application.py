"""Either gateway as a process, on a YAML file that it is given."""

from .client import fetch
from .gateway import class_path
from .lab import BENCHMARKS, HOST, Server, program
from .trees import javac

STACKS = ("webflux", "webmvc")
MODULES = ("sample-gateway", "dev/integration/webmvc")  # what a tree must have built
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m")


def _main_class(lab, tree, stack):
    """The class path and the class."""
    if stack == "webflux":
        return class_path(lab, tree), "dev.gatewaylb.sample.SampleGateway"
    classes, libraries = lab.directory / f"servlet-{tree.name}", tree.class_path("integration/webmvc")
    if not classes.exists():
        javac(BENCHMARKS / "harness/ServletGateway.java", libraries, classes)
    return f"{classes}:{libraries}", "servlet.ServletGateway"


class Application(Server):
    """Serves Actuator on its one port. The settings win over the file."""

    def __init__(self, lab, name, tree, stack, file, settings):
        super().__init__(lab, name)
        self.libraries, self._main = _main_class(lab, tree, stack)
        self._settings = {
            "spring.config.location": file,
            "server.address": HOST,
            "server.port": self.port,
            "management.endpoints.web.exposure.include": "ring,beans,metrics",
        } | settings

    def command(self):
        arguments = (f"--{name}={value}" for name, value in self._settings.items())
        return [program("java"), *QUICK_JVM, "-cp", self.libraries, self._main, *arguments]

    async def ready(self):
        await fetch(self.port, "/actuator")
        return "Started " + self._main.rsplit(".", 1)[1] in self.log.read_text()
