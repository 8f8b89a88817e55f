#!/usr/bin/env python3
"""Times a key in a JSON body beside one in a header, and shows how its cost grows up to max-body."""

import argparse
import asyncio
import json
import time
from statistics import median

from harness.client import Connection, sessions
from harness.gateway import FULL_JVM, Gateway, ring, route
from harness.lab import HOST, Lab, RunError, run
from harness.report import median_bounds, progress, spread, table
from harness.servers import Backend, Registry, nginx_command
from harness.wrk import Load, in_turns, ratios

KIB = 1024
SIZES = (256 * KIB, 1024 * KIB, 4000 * KIB)
STALLED = 5
LEAST_THROUGHPUT = 0.9  # of a header's
MOST_GROWTH = 1.5  # in the cost of a byte, from the smallest size to the largest


class Reader(Backend):
    """Answers only once it has the whole body, which it passes to itself."""

    def command(self):
        return nginx_command(
            self,
            f"""client_max_body_size 0;
            client_body_buffer_size 8m;
            upstream self {{ server {HOST}:{self.port}; keepalive 64; }}
            server {{
                listen {HOST}:{self.port};
                location /large {{ proxy_pass_request_body off; proxy_set_header Content-Length ""; proxy_pass http://self/; }}
                location / {{ return 200 "{self.name}"; }}
            }}""",
        )


def chat(key, size):
    """A conversation whose id comes last, so that all of it must be parsed."""
    message = {"role": "user", "content": "Which instance has this conversation? " * 4}
    return json.dumps({"messages": [message] * (size // (len(json.dumps(message)) + 2)), "conversation_id": key})


async def throughput(gateway, seconds):
    users = sessions("chat", 5_000)
    loads = [Load(name, gateway, [f"/{name}"], users, lambda user: chat(user.key, KIB)) for name in ("header", "body")]
    await in_turns(loads, 40)
    turns = await in_turns(loads, seconds)
    over = ratios(*([turn.per_second for turn in turns[name]] for name in ("body", "header")))
    row = ["1 KB", spread(over, ".3f"), "%.3f–%.3f" % median_bounds(over)]
    table(["body", f"throughput over a header's, at least {LEAST_THROUGHPUT}", "its median, 95% sure"], [row])
    return median(over) >= LEAST_THROUGHPUT


async def milliseconds(gateway, path, body):
    connection, times = Connection(gateway.port), []
    for _ in range(60):
        began = time.monotonic()
        if (await connection.send(path, {"X-User-Id": "large", "Content-Length": len(body)}, "POST", body)).status != 200:
            raise RunError(f"A body of {len(body)} bytes failed.")
        times.append(1000 * (time.monotonic() - began))
    connection.close()
    return median(times)


async def held(gateway, body):
    """The live heap that a request takes which stalls just before its key."""
    before = await gateway.live_heap()
    writers = [(await asyncio.open_connection(HOST, gateway.port))[1] for _ in range(STALLED)]
    for writer in writers:
        writer.write(f"POST /large/body HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(body)}\r\n\r\n{body[:-40]}".encode())
        await writer.drain()
    await asyncio.sleep(1)
    after = await gateway.live_heap()
    for writer in writers:
        writer.close()
    await asyncio.sleep(1)
    return (after - before) / STALLED


async def growth(gateway):
    rows, costs = [], []
    await held(gateway, chat("warm-up", SIZES[0]))
    await milliseconds(gateway, "/large/body", chat("warm-up", SIZES[-1]))
    for size in SIZES:
        body = chat("large", size)
        by_header, by_body = [await milliseconds(gateway, f"/large/{name}", body) for name in ("header", "body")]
        heap = await held(gateway, body)
        costs.append((by_body / size, heap / size))
        rows.append([f"{size // KIB:,} KiB", f"{by_body * KIB * KIB / size:.1f}", f"{by_body / by_header:.1f}", f"{heap / size:.2f}"])
    table(["body", "ms for a MiB", "time over a header's", "heap for a byte that is held"], rows)
    return all(largest <= MOST_GROWTH * smallest for smallest, largest in zip(costs[0], costs[-1]))


async def main(options):
    with Lab() as lab:
        registry = await Registry(lab).start()
        registry.publish("app", [await Reader(lab, f"backend-{number}").start() for number in range(4)])
        rings = {"header": ring(sticky="memory"), "body": ring(sticky="memory", key="body:/conversation_id")}
        routes = [route(name, filter, path=f"/{name},/large/{name}") for name, filter in rings.items()]
        gateway = await Gateway(lab, "gateway", routes, registry, jvm=FULL_JVM).start()
        progress("timing small bodies")
        met = await throughput(gateway, options.turns)
        progress("timing large bodies")
        return await growth(gateway) and met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=40, help="the seconds for which the two routes take short turns")
    run(main(parser.parse_args()))
