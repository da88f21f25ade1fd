"""Every path that the server answers."""

import base64
import hashlib
import re
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from importlib.resources import files
from typing import Final

from aiohttp import web

from tactful.runtime.endpoint import STATUS_PATHS, Status
from tactful.server.apis.perspective.analyze import PERSPECTIVE
from tactful.server.apis.perspective.discovery import discovery_document
from tactful.server.endpoints import Endpoints, error_response, json_response
from tactful.server.errors import RequestError
from tactful.server.openapi import MODEL_PATH, openapi_document

_PAGE: Final = files(__package__).joinpath("page.html").read_text("utf-8")


def make_app(
    endpoints: Endpoints, status: Callable[[], Awaitable[Status]], origins: Collection[str]
) -> web.Application:
    """Pages of the sites in `origins` may call the APIs."""
    document = openapi_document(endpoints.apis, has_keys=endpoints.keys.are_required)

    async def openapi(_: web.Request) -> web.Response:
        return json_response(document)

    async def probe(request: web.Request) -> web.Response:
        code, content_type, body = (await status()).answer(request.path)
        return web.Response(status=code, body=body, headers={"Content-Type": content_type})

    app = web.Application()
    for api in endpoints.apis:
        app.router.add_post(api.path, partial(endpoints.call, api))
    app.router.add_get(MODEL_PATH, endpoints.describe_model)
    app.router.add_get("/", _page)
    app.router.add_get("/openapi.json", openapi)
    app.router.add_get("/$discovery/rest", _discovery)
    for path in STATUS_PATHS:
        app.router.add_get(path, probe)
    app.router.add_post("/v1alpha1/comments:suggestscore", _no_suggestions)
    if origins:
        for api in endpoints.apis:
            app.router.add_route("OPTIONS", api.path, _preflight)
        app.on_response_prepare.append(partial(_allow_origin, origins))
    return app


async def _discovery(request: web.Request) -> web.Response:
    # The client sends its key to this address, so behind a proxy it must stay HTTPS.
    is_https = request.headers.get("X-Forwarded-Proto", "").lower().startswith("https")
    return json_response(discovery_document(f"http{'s' * is_https}://{request.host}/"))


async def _no_suggestions(_: web.Request) -> web.Response:
    message = "tactful stores nothing, so it takes no suggestions. See `tactful calibrate`."
    return error_response(PERSPECTIVE, RequestError("not_found", message))


def _inline_digest(tag: str) -> str:
    [content] = re.findall(f"<{tag}>(.*?)</{tag}>", _PAGE, re.DOTALL)
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


# The browser runs the page's own script and no other, and fetches from this server alone.
_PAGE_POLICY: Final = (
    f"default-src 'none'; script-src {_inline_digest('script')};"
    f" style-src {_inline_digest('style')}; connect-src 'self'; img-src data:;"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


async def _page(_: web.Request) -> web.Response:
    headers = {"Content-Security-Policy": _PAGE_POLICY}
    return web.Response(text=_PAGE, content_type="text/html", headers=headers)


async def _preflight(request: web.Request) -> web.Response:
    headers = {
        "Access-Control-Allow-Methods": "POST",
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", ""),
        "Access-Control-Max-Age": "3600",
    }
    return web.Response(status=204, headers=headers)


async def _allow_origin(
    origins: Collection[str], request: web.Request, response: web.StreamResponse
) -> None:
    response.headers["Vary"] = "Origin"
    if (origin := request.headers.get("Origin", "")) in origins:
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Expose-Headers"] = "Retry-After"
