"""A viser server that no other web page can read, and that opens no tunnel."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import redirect_stdout
from http import HTTPStatus
from io import StringIO
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server

from sim2real_inverse.errors import InputError


class _Unshared(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Any client could otherwise have the page published on the internet."""


def open_server(host: str, port: int) -> viser.ViserServer:
    """On that port, or the next that is free."""
    try:
        with socket.create_server((host, 0)) as trial:
            is_local = ipaddress.ip_address(trial.getsockname()[0]).is_loopback
    except OSError as error:
        raise InputError(f"cannot listen on {host}: {error.strerror}") from None
    serve = websockets.asyncio.server.serve

    def serve_own_page(*given: Any, process_request: Callable[..., Any], **options: Any) -> Any:
        def check(connection: Any, request: Any) -> Any:
            asked, origin = request.headers.get("Host", ""), request.headers.get("Origin")
            # Another site's name may have been pointed at this machine.
            is_meant = not is_local or urlsplit(f"//{asked}").hostname in (host, "localhost")
            if is_meant and (origin is None or urlsplit(origin).netloc == asked):
                return process_request(connection, request)
            return connection.respond(HTTPStatus.FORBIDDEN, "this is for its own page alone\n")

        return serve(*given, process_request=check, **options)

    # Browsers let any page open a websocket to loopback, and viser has no option to refuse one.
    with (
        patch.object(websockets.asyncio.server, "serve", serve_own_page),
        redirect_stdout(StringIO()),
    ):
        return _Unshared(host, port, verbose=False)
