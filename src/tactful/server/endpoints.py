"""What every request for a verdict goes through: its key, its body, the queue and the answer."""

import logging
import time
from typing import Any, Final

import msgspec
from aiohttp import web

from tactful.server.apis.base import Api
from tactful.server.apis.native import NATIVE
from tactful.server.apis.openai import openai_api
from tactful.server.apis.perspective.analyze import PERSPECTIVE
from tactful.server.errors import RequestError
from tactful.server.keys import ApiKeys
from tactful.server.model import ServedModel
from tactful.server.settings import ServerSettings
from tactful.server.transport.connections import Connections
from tactful.server.transport.transfers import Transfers

log = logging.getLogger(__name__)

_CONNECTIONS_PER_REQUEST: Final = 4
_ERROR_HEADERS: Final = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class Endpoints:
    """`model` is None until it has loaded. `in_flight` counts requests from their headers on."""

    def __init__(self, settings: ServerSettings) -> None:
        self.apis: list[Api[Any]] = [NATIVE, PERSPECTIVE, openai_api(settings.openai_unjudged)]
        self.keys = ApiKeys(settings)
        self.connections = Connections(_CONNECTIONS_PER_REQUEST * settings.queue_requests)
        self.model: ServedModel | None = None
        self.in_flight, self.is_stopping = 0, False
        self._transfers = Transfers(settings.client_timeout)
        self._most_waiting = settings.queue_requests

    async def call(self, api: Api[Any], request: web.Request) -> web.Response:
        self.in_flight += 1
        try:
            try:
                response = json_response(await self._answer(api, request))
            except RequestError as error:
                response = error_response(api, error)
            except ConnectionError:  # The client has gone.
                raise
            except Exception:
                log.exception("could not answer a request to %s", api.path)
                failure = RequestError("internal", "The server failed. Its log has why.")
                response = error_response(api, failure)
            if self.model:
                self.model.metrics.note_answer(api.name, response.status)
            if self.is_stopping:
                response.force_close()
            await self._transfers.write(request, response)
            return response
        finally:
            self.in_flight -= 1

    async def describe_model(self, request: web.Request) -> web.Response:
        try:
            return json_response(self._admit(request).describe())
        except RequestError as error:
            return error_response(NATIVE, error)

    def _admit(self, request: web.Request) -> ServedModel:
        self.keys.check(request)
        if self.model is None:
            raise RequestError("not_ready", "The model is still loading.")
        return self.model

    async def _answer(self, api: Api[Any], request: web.Request) -> object:
        model = self._admit(request)
        body = await self._transfers.read(request)
        started = time.perf_counter()
        if self.connections.busy >= self._most_waiting:
            raise RequestError("overloaded", "Too many requests are waiting for the model.")
        parsed = api.parse(body)
        del body  # It may be far larger than its posts, which are all that the queue counts.
        self.connections.mark_busy(request.protocol)
        try:
            answer = await api.answer(parsed, model)
        finally:
            self.connections.mark_idle(request.protocol)
        model.metrics.note_seconds(api.name, time.perf_counter() - started)
        return answer


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(
        status=status, body=msgspec.json.encode(value), content_type="application/json"
    )


def error_response(api: Api[Any], error: RequestError) -> web.Response:
    status, body = api.word_error(error)
    response = json_response(body, status)
    response.headers.update(_ERROR_HEADERS.get(status, {}))
    return response
