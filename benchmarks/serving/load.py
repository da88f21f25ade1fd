"""Sends requests over kept connections, as cheaply as Python can, and times each answer."""

import asyncio
import json
import re
import time

import uvloop

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def request(path, body):
    data = json.dumps(body, ensure_ascii=False).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data


def send(port, requests, connections, accept=(200,)):
    """Each connection sends its next request when it has its answer. Gives every wait, in seconds.

    An answer whose code is not in `accept` is an error, since refusals are quick.
    """
    remaining, waits = iter(requests), []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for one in remaining:
            started = time.perf_counter()
            writer.write(one)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_LENGTH.search(head)[1]))
            waits.append(time.perf_counter() - started)
            if int(head.split()[1]) not in accept:
                raise RuntimeError(f"the server refused a request: {body}")
        writer.close()

    async def clients():
        await asyncio.gather(*(client() for _ in range(connections)))

    uvloop.run(clients())
    return waits
