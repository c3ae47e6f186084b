"""Serves one page on the loopback address: the report, or why there is none. It reads no file."""

import asyncio
import html
import secrets
import threading
from concurrent.futures import Future
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from tornado.httpserver import HTTPServer
from tornado.locks import Condition
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler

ADDRESS = "127.0.0.1"
_POLICY = "default-src 'none';"
_MESSAGE = f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>No report</title>
<meta http-equiv="Content-Security-Policy" content="{_POLICY} style-src 'unsafe-inline'">
<body data-message style="font: 16px/1.5 sans-serif; max-width: 60em; margin: 3em auto; padding: 0 1em">
<h1>{{title}}</h1><pre style="white-space: pre-wrap">{{text}}</pre></body></html>"""


class Preview:
    """The page. Its address has a secret, since other users of the machine can reach the port."""

    def __init__(self) -> None:
        self._secret, self._page, self._version, self._building = secrets.token_urlsafe(16), "", 0, True
        self._sockets = bind_sockets(0, ADDRESS)
        self._host = f"{ADDRESS}:{self._sockets[0].getsockname()[1]}"
        self._script = Path(__file__).with_name("preview.js").read_text(encoding="utf-8")
        self.url = f"http://{self._host}/{self._secret}/"

    def __enter__(self) -> Self:
        started: Future[asyncio.AbstractEventLoop] = Future()
        threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True).start()
        self._loop = started.result()
        self.show_message("The report is being built", "", building=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._server.stop)

    def show(self, page: str, building: bool = False) -> None:
        """Serve this page from now on, with the one script that it may run."""
        nonce = secrets.token_urlsafe(16)
        page = page.replace(_POLICY, f"{_POLICY} script-src 'nonce-{nonce}'; connect-src 'self';", 1)

        def change() -> None:
            self._version += 1
            self._page = (
                f'{page}<script nonce="{nonce}" data-version="{self._version}">{self._script}</script>'
            )
            self._tell(building)

        self._loop.call_soon_threadsafe(change)

    def show_message(self, title: str, text: str, building: bool = False) -> None:
        self.show(_MESSAGE.format(title=html.escape(title), text=html.escape(text)), building)

    def mark_as_building(self) -> None:
        self._loop.call_soon_threadsafe(self._tell, True)

    def _tell(self, building: bool) -> None:
        self._building = building
        self._changed.notify_all()

    @property
    def _state(self) -> str:
        return f"{self._version} {'building' if self._building else 'built'}"

    async def _serve(self, started: "Future[asyncio.AbstractEventLoop]") -> None:
        preview = self

        class Handler(RequestHandler):
            async def get(self, path: str) -> None:
                secret, _, rest = path.partition("/")
                # Another site's name may have been pointed at this address.
                if self.request.host != preview._host or not secrets.compare_digest(
                    secret.encode(), preview._secret.encode()
                ):
                    raise HTTPError(404)
                self.set_header("Cache-Control", "no-store")
                self.set_header("Referrer-Policy", "no-referrer")
                if rest == "state":
                    if self.get_argument("known", "") == preview._state:
                        await preview._changed.wait(timedelta(seconds=30))
                    self.write(preview._state)
                elif not rest:
                    self.write(preview._page)
                else:
                    raise HTTPError(404)

            def log_exception(self, *_: Any) -> None:
                """The terminal is for the build."""

        self._changed = Condition()
        self._server = HTTPServer(Application([(r"/(.*)", Handler)], log_function=lambda _: None))
        self._server.add_sockets(self._sockets)
        started.set_result(asyncio.get_running_loop())
        await asyncio.Event().wait()
