"""The two builds that a run can start: the last release and the working tree."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from .lab import BENCHMARKS, RunError, program
from .report import progress

ROOT = BENCHMARKS.parent.parent


@dataclass(frozen=True)
class Tree:
    name: str
    root: Path
    dev: str  # the folder of the modules that only serve development

    @property
    def sample(self):
        return self.root / "sample-gateway/target/sample-gateway.jar"

    def class_path(self, module):
        """The module's classes and all its dependencies, the library among them."""
        target = self.root / self.dev / module / "target"
        return f"{target}/classes:{(target / 'classpath').read_text()}"


WORKING_TREE = Tree("working-tree", ROOT, "dev")


def release():
    return Tree("release", Path(_run(ROOT / ".ci/build", "release").strip()), "")


def working_tree(*modules):
    """With these modules built anew, so that no check passes on an old jar."""
    progress("building the working tree")
    _run(ROOT / ".ci/build", ",".join(modules))
    return WORKING_TREE


def javac(source, class_path, directory):
    _run(program("javac"), "-proc:none", "-cp", class_path, "-d", directory, source)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RunError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
