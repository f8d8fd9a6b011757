"""The HTTP application, and running it."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import json
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from pgm_engine.errors import DataError, PGMError, listing
from pgm_engine.model.variable import repeated
from pgm_engine.web import api
from pgm_engine.web.served import ServedFile

MAX_BODY_BYTES = 4 << 20
MAX_CONNECTIONS = 512
WORKERS = 4
"""Requests at work at once, each within the memory limit. The others wait."""

_Answer = Callable[[ServedFile, Any], dict[str, Any]]


def application(file: ServedFile) -> Starlette:
    workers = ThreadPoolExecutor(WORKERS)
    page = _page()

    async def show(request: Request) -> Response:
        return page

    async def reply(answer: _Answer, request: Request) -> Response:
        work = partial(_answered, answer, file, await _body(request))
        return await asyncio.get_running_loop().run_in_executor(workers, work)

    routes = [
        Route(f"/api/{answer.__name__}", partial(reply, answer), methods=["POST"])
        for answer in (api.query, api.predict, api.page)
    ]
    handlers: dict[Any, Any] = {
        HTTPException: lambda _, error: _json({"error": error.detail}, error.status_code),
        Exception: lambda _, __: _json({"error": "The server failed. Its log has the cause."}, 500),
    }
    return Starlette(routes=[*routes, Route("/", show)], exception_handlers=handlers)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    # Connections inherit this. Without it each answer waits some 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(app: ASGIApp) -> uvicorn.Server:
    """It logs no requests, since an address may hold the token."""
    quiet: dict[str, Any] = {"log_level": "warning", "access_log": False, "server_header": False}
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
        **quiet,
    )
    return uvicorn.Server(config)


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, f"A request holds at most {MAX_BODY_BYTES >> 20} MiB.")
    except ClientDisconnect:
        raise HTTPException(400, "The request broke off.") from None
    return bytes(body)


def _answered(answer: _Answer, file: ServedFile, body: bytes) -> Response:
    try:
        fields = json.loads(body, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        return _json({"error": f"The request cannot be read as JSON: {error}"}, 400)
    try:
        return _json(answer(file, fields), 200)
    except PGMError as error:
        return _json({"error": str(error)}, 400)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise DataError(f"{listing(repeated(name for name, _ in pairs))} is given twice.")
    return fields


def _json(content: dict[str, Any], status: int) -> Response:
    text = json.dumps(content, allow_nan=False, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def _page() -> Response:
    """One document, in which nothing can run or be fetched but its own script and requests."""
    folder = files("pgm_engine.network.page")
    style = (folder / "page.css").read_text(encoding="utf-8")
    script = (folder / "page.js").read_text(encoding="utf-8") + "serve();\n"
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for text in (style, script)
    )
    policy = (
        f"default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; "
        "connect-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'"
    )
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>pgm</title>'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f'<style>{style}</style><body><script type="module">{script}</script>',
        headers={
            "Content-Security-Policy": policy,
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        },
    )
