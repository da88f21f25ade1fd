"""A real `tactful serve` on loopback, seen from outside."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse
from typing import NamedTuple

from tests.kafka.waiting import PATIENCE
from tests.kafka.workers import WorkerProcess

KEY = "k3y-of-the-tests"
MODERATE, ANALYZE, OPENAI = "/v1/moderate", "/v1alpha1/comments:analyze", "/v1/moderations"


def body_for(path, text):
    return {
        MODERATE: {"posts": [{"text": text}]},
        ANALYZE: {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}},
        OPENAI: {"input": text},
    }[path]


class Answer(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def read_answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return Answer(response.status, response.headers, response.read().decode())


class ServerProcess(WorkerProcess):
    """`stand_in` holds the keywords of `WrittenScores`. With None, the real model runs."""

    command, stand_in_module, port_flag = "serve", "tests.server.stand_in", "port"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def request(self, path, body=None, *, method="POST", key=KEY, headers=None):
        if isinstance(body, dict):
            body = json.dumps(body)
        login = {"Authorization": f"Bearer {key}"} if key else {}
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE)) as http:
            http.request(method, path, body, login | (headers or {}))
            response = http.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def judge(self, text, path=MODERATE, **options):
        return self.request(path, body_for(path, text), **options)

    def connect(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(data)
        return connection

    def start_request(self, body, *, missing=0, path=MODERATE):
        """A connection whose answer is still to be read. The body claims `missing` more bytes."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(data) + missing}\r\n"
        return self.connect(f"{head}Authorization: Bearer {KEY}\r\n\r\n".encode() + data)
