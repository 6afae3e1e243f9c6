"""The server's own protocol, on a loop whose clock the test moves."""

import asyncio
from unittest.mock import Mock

import pytest

from tsdt_service._config import Config
from tsdt_service._server import _Server

GET = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
REFUSED = b"PUT /v1/models/m HTTP/1.1\r\nHost: other.example\r\nContent-Length: 2\r\n\r\n"


@pytest.mark.parametrize(
    ("parts", "lifetime"),
    [
        ([GET], range(65, 80)),
        ([REFUSED, b"{}"], range(65, 80)),
        ([], range(43)),
        ([GET, GET[:9]], range(43)),
        ([GET + GET[:9]], range(43)),
        ([GET, b"\r\n"], range(43)),
    ],
    ids=["idle", "refused", "silent", "stalled", "pipelined", "blank"],
)
def test_an_idle_connection_outlasts_a_load_balancers_and_a_stalled_one_does_not(
    data, parts, lifetime
):
    server, transport, now = _Server(Config(data_dir=data)), Mock(), 0
    transport.get_extra_info.return_value = None
    transport.get_write_buffer_size.return_value = 0
    transport.is_closing.return_value = False
    server.config.load()

    async def scenario():
        nonlocal now
        asyncio.get_running_loop().time = lambda: now + 0.001
        protocol = server.config.http_protocol_class(server.config, server.server_state, {})
        protocol.connection_made(transport)
        for part in parts:
            protocol.data_received(part)
            await asyncio.gather(*server.server_state.tasks)
        while now < 100 and not (transport.close.called or transport.abort.called):
            now += 1
            for _ in range(2):
                await asyncio.sleep(0)

    asyncio.run(scenario())
    assert now in lifetime
