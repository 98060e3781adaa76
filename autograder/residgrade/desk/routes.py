"""The desk's addresses. Jupyter's own sign-in and XSRF checks guard each of them."""

import asyncio
import json
import pkgutil
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.utils import url_path_join
from tornado import web

from residgrade.common.accounts import signed_in_name
from residlab.errors import InputError

# What only reads, and what changes something. Each is a function of a Visit.
GET = {
    "": "pages:overview",
    "card": "pages:card",
    "needs": "pages:needs_you",
    "students": "pages:students",
    "student": "pages:student",
    "likeness": "pages:likeness",
    "mark": "marking:page",
    "command": "commands:progress",
    "download": "files:download",
    "handout": "files:handout",
    "file": "files:submitted",
    "feedback": "files:feedback",
    "insights": "files:insights",
}
POST = {
    "run": "commands:start",
    "decide": "decisions:decide",
    "identify": "decisions:identify",
    "answer": "marking:answer",
    "save": "marking:save",
    "alike": "marking:alike",
    "hold": "marking:hold",
    "rubric": "marking:edit_rubric",
}
STATIC = Path(__file__).parent / "static"
PAGE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; object-src 'none'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
)
FILE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"


def routes(server: Any) -> list[tuple[Any, ...]]:
    base = url_path_join(server.base_url, "desk")
    root = Path(server.root_dir, server.config.Desk.get("course", ""))
    shared = {"root": root, "base": base, "state": {}}
    return [
        (rf"{base}/static/([\w.]+)", web.StaticFileHandler, {"path": STATIC}),
        (rf"{base}(?:/(\w*))?", DeskHandler, shared),
    ]


class DeskHandler(JupyterHandler):
    auth_resource = "residgrade"

    def initialize(self, root: Path, base: str, state: dict[str, Any]) -> None:
        self.root, self.base, self.state = root, base, state

    @property
    def content_security_policy(self) -> str:
        return PAGE_POLICY

    @web.authenticated
    @authorized
    async def get(self, name: str | None) -> None:
        await self._respond(GET.get(name or ""))

    @web.authenticated
    @authorized
    async def post(self, name: str | None) -> None:
        await self._respond(POST.get(name or ""))

    async def _respond(self, view: str | None) -> None:
        from residgrade.desk.visit import File

        if view is None:
            raise web.HTTPError(404)
        visit = self._visit()
        self.set_header("Cache-Control", "no-store")
        try:
            # In a thread, so that a slow page holds up neither another marker nor Jupyter.
            reply = await asyncio.to_thread(_call, view, visit)
        except (InputError, OSError) as error:
            self.set_status(400)
            problem = str(error)
            if self.request.method == "POST":
                reply = {"problem": problem}
            else:
                reply = await asyncio.to_thread(_call, "rendering:problem", visit, problem)
        if isinstance(reply, File):
            self.set_header("Content-Type", reply.shown_as or "application/octet-stream")
            self.set_header("Content-Security-Policy", FILE_POLICY)
            how = "inline" if reply.shown_as else "attachment"
            name = quote(reply.name, errors="replace")
            self.set_header("Content-Disposition", f"{how}; filename*=UTF-8''{name}")
            reply = reply.content
        await self.finish(reply.encode(errors="replace") if isinstance(reply, str) else reply)

    def _visit(self) -> Any:
        from residgrade.desk.visit import Memory, Visit

        request = self.request
        fields = {name: self.get_argument(name, strip=False) for name in request.arguments}
        if request.headers.get("Content-Type") == "application/json":
            try:
                fields |= json.loads(request.body)
            except (ValueError, TypeError) as error:
                raise web.HTTPError(400) from error
        uploads = {name: (one.filename, one.body) for name, (one, *_) in request.files.items()}
        memory = self.state.setdefault("memory", Memory())
        xsrf = self.xsrf_token.decode()
        return Visit(self.root, memory, self.base, signed_in_name(self), xsrf, fields, uploads)


def _call(view: str, *arguments: object) -> Any:
    return pkgutil.resolve_name(f"residgrade.desk.{view}")(*arguments)
