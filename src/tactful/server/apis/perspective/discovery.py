"""The discovery document, from which Google's libraries build a client."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from tactful.server.apis.perspective.analyze import PERSPECTIVE
from tactful.server.apis.perspective.messages import AnalyzeCommentRequest, AnalyzeCommentResponse


def discovery_document(root_url: str) -> dict[str, Any]:
    """It names no OAuth scope, so that a client with no key does not look for Google's."""
    path = PERSPECTIVE.path.removeprefix("/")
    analyze = {
        "id": "commentanalyzer.comments.analyze",
        "description": "Scores a comment for the requested attributes.",
        "httpMethod": "POST",
        "path": path,
        "flatPath": path,
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": PERSPECTIVE.request.__name__},
        "response": {"$ref": PERSPECTIVE.response.__name__},
    }
    query = {"type": "string", "location": "query"}
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "title": "tactful, for clients of the Perspective API",
        "protocol": "rest",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "basePath": "",
        "parameters": {
            "key": query,
            "alt": query | {"default": "json", "enum": ["json"]},
            "quotaUser": query,
            "prettyPrint": query | {"type": "boolean"},
        },
        "schemas": _schemas(),
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }


@cache
def _schemas() -> dict[str, Any]:
    both: TypeAdapter[Any] = TypeAdapter(AnalyzeCommentRequest | AnalyzeCommentResponse)
    schemas = both.json_schema(ref_template="{model}")["$defs"]
    return {name: {"id": name, **_simplify(schema)} for name, schema in schemas.items()}


def _simplify(schema: dict[str, Any]) -> dict[str, Any]:
    """Discovery's schemas are a small part of JSON Schema, with no unions and no null."""
    if "anyOf" in schema:
        schema = schema | schema["anyOf"][0]
    simple = {key: schema[key] for key in schema if key in ("$ref", "type", "enum", "description")}
    if "properties" in schema:
        simple["properties"] = {name: _simplify(one) for name, one in schema["properties"].items()}
    if "items" in schema:
        simple["items"] = _simplify(schema["items"])
    for values in (
        schema.get("additionalProperties"),
        *schema.get("patternProperties", {}).values(),
    ):
        if values:
            simple["additionalProperties"] = _simplify(values)
    return simple
