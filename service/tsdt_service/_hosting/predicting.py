"""Answers a body of queries. A query with an id is a write, and is on disk before the answer."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from tsdt_service._api.errors import NotFoundError, StaleError
from tsdt_service._api.limits import MAX_BATCH
from tsdt_service._api.parameters import DEFAULT_PARAMETERS
from tsdt_service._bodies.parsing import Body, encode_in_pieces
from tsdt_service._hosting.memory import Claim
from tsdt_service._hosting.registry import Registry
from tsdt_service._model.answers import Answers
from tsdt_service._model.entries import QUERIES
from tsdt_service._model.model import HostedModel
from tsdt_service._model.view import View

_QUICK_ROWS, _QUICK_BYTES = 16, 2**16  # A thread would cost more than answering this much.
_MOST_ATTEMPTS = 8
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
        for attempt in range(1, 1 + _MOST_ATTEMPTS):
            view, is_first_use = await _view(registry, name, may_be_new=is_write)
            predictions = await run(partial(view.predict, queries, is_watched=attempt == 1))
            # The answer is encoded first, so that nothing can refuse a write once it is on disk.
            text = await run(partial(encode_in_pieces, predictions))
            if not is_write:
                break
            size = len(body.data) + len(text)
            answers = Answers(queries, predictions, view, is_first_use, registry.now(), size)
            # A decision is recorded only while the release and parameters that gave it still hold.
            with suppress(*[StaleError] * (attempt < _MOST_ATTEMPTS)):
                await registry.write(name, answers)
                break
        return text if body.is_batch else text[1:-1]


async def _view(registry: Registry, name: str, *, may_be_new: bool) -> tuple[View, bool]:
    """The view, and whether it stands in for a model that does not exist yet."""
    try:
        return await registry.view(name), False
    except NotFoundError:
        if not may_be_new:
            raise
        return HostedModel.new(name, DEFAULT_PARAMETERS).view(), True
