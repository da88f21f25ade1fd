"""A small schema registry on loopback, and records written by Confluent's own serialisers."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


class MockRegistry(ThreadingHTTPServer):
    """`failure` is a status and a body to give every request; `login`, the header to demand."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.versions, self.requests, self.failure, self.login = [], [], None, None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, steps, body):
        match steps:
            case ["schemas", "types"]:
                return ["AVRO", "JSON", "PROTOBUF"]
            case ["schemas", "ids", number]:
                return self._find(id=int(number))
            case ["subjects", subject, "versions", number]:
                return self._find(subject=subject, version=int(number))
            case ["subjects", subject]:
                return self._find(subject=subject, schema=body["schema"])
            case ["subjects", subject, "versions"]:
                version = 1 + sum(one["subject"] == subject for one in self.versions)
                new = {"id": len(self.versions) + 1, "subject": subject, "version": version}
                self.versions.append(body | new)
                return self._find(subject=subject, schema=body["schema"])

    def _find(self, **wanted):
        return next((one for one in self.versions if wanted.items() <= one.items()), None)


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        registry, path = self.server, urlsplit(self.path).path
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        registry.requests.append(path)
        if registry.failure:
            status, answer = registry.failure
        elif self.headers["Authorization"] != registry.login:
            status, answer = 401, {"error_code": 40101}
        elif found := registry.answer([unquote(step) for step in path.split("/")[1:]], body):
            status, answer = 200, found
        else:
            status, answer = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass


def record(name, **fields):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def avro_writer(client, schema, *referred):
    references = []
    for one in referred:
        subject = uuid.uuid4().hex
        client.register_schema(subject, Schema(json.dumps(one), "AVRO"))
        references.append(SchemaReference(one["name"], subject, 1))
    serializer = AvroSerializer(
        client, Schema(json.dumps(schema), "AVRO", references), conf=BY_TOPIC
    )
    context = _new_topic()
    return lambda value: serializer(value, context)


_AUTHOR = """
name: "author.proto" package: "forum" syntax: "proto3"
message_type { name: "Author" field { name: "user_name" number: 1 type: TYPE_STRING } }
"""
_EVENTS = """
name: "events.proto" package: "forum" syntax: "proto3"
dependency: ["author.proto", "google/protobuf/timestamp.proto"]
message_type { name: "Like" field { name: "kind" number: 1 type: TYPE_STRING } }
message_type { name: "Thread" nested_type {
  name: "Comment"
  field { name: "id" number: 1 type: TYPE_INT64 }
  field { name: "text" number: 2 type: TYPE_STRING }
  field { name: "author" number: 3 type: TYPE_MESSAGE type_name: ".forum.Author" }
  field { name: "at" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
} }
"""


def protobuf_writer(client, message_name):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for source in (_AUTHOR, _EVENTS):
        pool.Add(text_format.Parse(source, FileDescriptorProto()))
    message = GetMessageClass(pool.FindMessageTypeByName(message_name))
    serializer, context = ProtobufSerializer(message, client, BY_TOPIC), _new_topic()
    return lambda value: serializer(message(**value), context)


def _new_topic():
    return SerializationContext(uuid.uuid4().hex, MessageField.VALUE)
