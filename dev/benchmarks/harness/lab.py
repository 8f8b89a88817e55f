"""A run's scratch directory, ports and processes. Whatever a run starts ends with it."""

import asyncio
import itertools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOST = "127.0.0.1"
BENCHMARKS = Path(__file__).resolve().parent.parent

# Below Linux's ephemeral range, so that no outgoing connection takes the port of a server that is down for a while.
PORTS = range(10_000, 32_000)


class RunError(Exception):
    """The run cannot go on, or its figures would mean nothing."""


def program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        raise RunError(f"{name} is not installed. dev/benchmarks/README.md lists what the runs need.")
    return path


async def until(condition, what, seconds=120):
    """Polls an async condition. A connection error counts as 'not yet'."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if await condition():
                return
        except OSError:
            pass
        await asyncio.sleep(0.05)
    raise RunError(f"Waited {seconds} s for {what}.")


async def output(*command):
    """Runs a command to its end and returns what it printed."""
    done = await asyncio.to_thread(
        subprocess.run, [str(word) for word in command], capture_output=True, text=True, timeout=900
    )
    if done.returncode:
        raise RunError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


class Lab:
    # One count for all the labs of a run, since a port that one has set aside still looks free to another.
    _turns = itertools.count(random.randrange(len(PORTS)))

    def __init__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="ring-benchmark-"))
        self.servers = set()

    def __enter__(self):
        return self

    def __exit__(self, error_type, error, trace):
        for server in list(self.servers):
            server.kill()
        if error_type is RunError or os.environ.get("KEEP_LOGS"):
            print(f"Logs are in {self.directory}", file=sys.stderr)
        else:
            shutil.rmtree(self.directory)

    def port(self):
        for _ in PORTS:
            port = PORTS[next(self._turns) % len(PORTS)]
            with socket.socket() as probe:
                try:
                    probe.bind((HOST, port))
                    return port
                except OSError:
                    continue
        raise RunError("No free port.")

    def write(self, name, text):
        """Replaces a file in one step, so that a server never reads half of it."""
        draft = self.directory / f"{name}.draft"
        draft.write_text(text)
        return draft.replace(self.directory / name)


class Server:
    """A child process that listens on one port, and keeps that port over restarts."""

    def __init__(self, lab, name):
        self.lab = lab
        self.name = name
        self.port = lab.port()
        self.log = lab.directory / f"{name}.log"
        self.process = None

    def command(self):
        raise NotImplementedError

    @property
    def alive(self):
        return self in self.lab.servers

    async def ready(self):
        _, writer = await asyncio.open_connection(HOST, self.port)
        writer.close()
        return True

    async def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                cwd=self.lab.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.lab.servers.add(self)

        async def started():
            if self.process.poll() is not None:
                without_frames = re.sub(r"(?m)^\s+at .*\n", "", self.log.read_text())
                raise RunError(f"{self.name} ended at its start:\n{without_frames[-3000:]}")
            return await self.ready()

        await until(started, f"{self.name} to start")
        return self

    async def stop(self):
        self.process.terminate()
        await asyncio.to_thread(self.process.wait, 60)
        self.lab.servers.discard(self)

    def kill(self):
        self.lab.servers.discard(self)
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)  # its own group: the process and its workers
            self.process.wait()

    async def freeze(self, seconds):
        """Its port stays open, and nothing answers."""
        self.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run(main, failure="A target was missed."):
    """Runs a script's async main, which returns whether its targets were met."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        met = asyncio.run(main)
    except RunError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0 if met else failure)
