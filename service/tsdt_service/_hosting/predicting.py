"""Answers a body of queries. A query with an id is a write, and is on disk before the answer."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from tsdt_service._api.errors import NotFoundError
from tsdt_service._api.limits import MAX_BATCH
from tsdt_service._api.parameters import DEFAULT_PARAMETERS
from tsdt_service._bodies.parsing import Body, encode_in_pieces
from tsdt_service._hosting.memory import Claim
from tsdt_service._hosting.registry import Registry
from tsdt_service._model.entries import QUERIES, predictions_entry
from tsdt_service._model.model import HostedModel
from tsdt_service._model.view import View

_QUICK_ROWS, _QUICK_BYTES = 16, 2**16  # A thread would cost more than answering this much.
_ANSWER_BYTES = 3500  # of one prediction with its path, as objects and as JSON

_Result = TypeVar("_Result")


async def answer(
    registry: Registry, name: str, body: Body, require_write_access: Callable[[], None]
) -> bytes:
    n_rows = min(body.data.count(b'"x"'), MAX_BATCH)  # near enough, before they are parsed
    is_quick = n_rows <= _QUICK_ROWS and len(body.data) <= _QUICK_BYTES

    async def run(job: Callable[[], _Result]) -> _Result:
        return job() if is_quick else await registry.run(job)

    with Claim(registry.answers) as claim:
        await claim.wait_for(body.parsed_bytes + n_rows * _ANSWER_BYTES, registry.permit)
        queries = await run(partial(QUERIES.parse, body))
        if is_write := any(query.id is not None for query in queries):
            require_write_access()
        view = await _view(registry, name, may_be_new=is_write)
        predictions = await run(partial(view.predict, queries))
        # The answer is encoded first, so that nothing can refuse a write once it is on disk.
        text = await run(partial(encode_in_pieces, predictions))
        if is_write:
            now = registry.clock()
            entry = await run(partial(predictions_entry, queries, predictions, view, now))
            await registry.write(name, entry)
        return text if body.is_batch else text[1:-1]


async def _view(registry: Registry, name: str, *, may_be_new: bool) -> View:
    try:
        return await registry.view(name)
    except NotFoundError:
        if not may_be_new:
            raise
        return HostedModel.new(name, DEFAULT_PARAMETERS).view()
