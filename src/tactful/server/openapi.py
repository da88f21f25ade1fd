"""The OpenAPI document, made from the types that the APIs parse and return."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Final

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from tactful.events.schemas import AsWritten
from tactful.server.apis.base import Api
from tactful.server.apis.native import NATIVE
from tactful.server.model import ModelDescription

MODEL_PATH: Final = "/v1/model"
_SCHEMAS: Final = "#/components/schemas/"
_ERRORS: Final = {
    "400": "The request is invalid or, outside /v1/moderate, its post could not be judged.",
    "401": "The API key is missing or wrong.",
    "403": "The API key is missing, in Perspective's API.",
    "408": "The body came too slowly.",
    "413": "The body, a post or the number of posts is over its limit.",
    "415": "The body is packed with something other than gzip.",
    "429": "The queue is full. Try again after Retry-After seconds.",
    "500": "The model failed.",
    "503": "The model is still loading. Try again after Retry-After seconds.",
}
_KEYS: Final = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Goog-Api-Key"},
    "query": {"type": "apiKey", "in": "query", "name": "key"},
}


def openapi_document(apis: Sequence[Api[Any]], *, has_keys: bool) -> dict[str, Any]:
    paths: dict[str, Any] = {
        api.path: {
            "post": {
                "operationId": api.name,
                "summary": api.summary,
                "requestBody": {"required": True, "content": _json(api.request)},
                "responses": _responses(api.response, api.error, list(_ERRORS)),
            }
        }
        for api in apis
    }
    paths[MODEL_PATH] = {
        "get": {
            "operationId": "model",
            "summary": "The model, and the thresholds in force",
            "responses": _responses(ModelDescription, NATIVE.error, ["401", "503"]),
        }
    }
    answers = [ModelDescription, *(kind for api in apis for kind in (api.response, api.error))]
    schemas = _schemas([api.request for api in apis], GenerateJsonSchema)
    return {
        "openapi": "3.1.0",
        "info": {"title": "tactful", "version": version("tactful")},
        "paths": paths,
        "components": {
            "schemas": schemas | _schemas(answers, AsWritten),
            "securitySchemes": _KEYS,
        },
        "security": [{name: []} for name in _KEYS if has_keys],
    }


def _responses(answer: type, error: type, codes: list[str]) -> dict[str, Any]:
    errors = {code: {"description": _ERRORS[code], "content": _json(error)} for code in codes}
    return {"200": {"description": "The answer.", "content": _json(answer)}, **errors}


def _json(kind: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS + kind.__name__}}}


def _schemas(kinds: Sequence[type], generator: type[GenerateJsonSchema]) -> dict[str, Any]:
    _, found = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in kinds],
        ref_template=_SCHEMAS + "{model}",
        schema_generator=generator,
    )
    return dict(found["$defs"])
