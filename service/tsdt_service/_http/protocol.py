"""uvicorn's fast HTTP/1.1 protocol, mended in two ways.

uvicorn's parser drops the body of a request that offers to upgrade, as Java's client and
`curl --http2` do. RFC 9110 lets a server ignore the offer, so the request is parsed without it.

uvicorn would also keep, for ever, a head that never ends and an answer that is never read.
"""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tsdt_service._api.limits import MAX_HEAD_BYTES, STALL_BYTES, STALL_SECONDS


class Protocol(HttpToolsProtocol):
    _n_received = _n_requests = 0
    _head_start: int | None = None  # as a count of bytes received, while a head is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_watch.cancel()
        super().connection_lost(exc)

    def _watch(self, before: object) -> None:
        """Drop a client that has stalled. A body, and an idle connection, have other timers."""
        is_in_hand = bool(self.cycle and not (self.cycle.response_complete or self.cycle.more_body))
        n_unsent = self.transport.get_write_buffer_size()
        now = self._n_requests, is_in_hand, n_unsent, self._n_received // STALL_BYTES
        self._next_watch = self.loop.call_later(STALL_SECONDS + 1, self._watch, now)
        is_idle = self.timeout_keep_alive_task is not None and self._head_start is None
        if now == before and (n_unsent or not (is_in_hand or is_idle)):
            self.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if self._head_start is not None and self._n_received - self._head_start > MAX_HEAD_BYTES:
            self.send_400_response(f"The headers are over {MAX_HEAD_BYTES >> 10} KiB.")
            return
        self._n_received += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return

    def on_message_begin(self) -> None:
        self._unset_keepalive_if_required()
        self._head_start = self._n_received
        self._n_requests += 1
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_start = None
        if self.parser.get_method() == b"CONNECT":  # The parser takes CONNECT for an upgrade.
            raise ValueError("this server is no proxy")
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()
            # A request that was refused before its body came leaves the connection idle only now.
            if self.cycle.response_complete and self.timeout_keep_alive_task is None:
                self.timeout_keep_alive_task = self.loop.call_later(
                    self.timeout_keep_alive, self.timeout_keep_alive_handler
                )

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += (b"%b: %b" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([*lines, b"", b""])
