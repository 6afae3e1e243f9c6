"""The routes that take rows: events, predictions and late labels."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tsdt_service._api.errors import BadInputError
from tsdt_service._api.limits import MAX_ID, MAX_MARK
from tsdt_service._api.messages import LabelReceipt, Prediction, Receipt, SourceRange
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._hosting.predicting import answer
from tsdt_service._http.access import require_write_access
from tsdt_service._http.bodies import ARROW, body_claim, describe_batch, media_type_of, read_body
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._model.entries import EVENTS, LABELS, QUERIES, Entry, Kind
from tsdt_service._model.sources import Span

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])


Correct = Annotated[bool, Query(description="Replace the rows whose ids have other content.")]
_Offset = Annotated[int, Query(ge=0, lt=2**63, description="In the source.")]


@router.post("/events", response_model=Receipt, openapi_extra=describe_batch(EVENTS.schema, ARROW))
async def learn_events(
    request: Request,
    name: Name,
    *,
    correct: Correct = False,
    source: Annotated[str, Query(max_length=MAX_ID, description="Such as a file.")] = "",
    start: _Offset = 0,
    stop: _Offset = 0,
    mark: Annotated[str, Query(max_length=MAX_MARK, description="Kept with `stop`.")] = "",
) -> Response:
    """Learn events in order: all of them or, if one is bad, none. First use creates the model."""
    if (start > stop or not stop) if source else (start or stop or mark):
        raise BadInputError("a source goes with a stop that is above 0, and not before its start")
    kind: Kind = "arrow" if media_type_of(request) == ARROW else "events"
    return await _learn(
        request, name, kind, correct, Span(source, start, stop, mark) if source else None
    )


@router.get("/sources", response_model=dict[str, list[SourceRange]])
async def list_sources(request: Request, name: Name) -> Response:
    """The ranges of each source that have been learnt. Needs the write token."""
    require_write_access(request, "a source's marks come from its rows")
    return json_response(await registry_of(request).call(name, ModelHandle.sources))


@router.get("/_kinds", include_in_schema=False)
async def list_kinds(request: Request, name: Name) -> Response:
    return json_response(await registry_of(request).call(name, ModelHandle.kinds))


@router.post(
    "/predict",
    response_model=Prediction | list[Prediction],
    openapi_extra=describe_batch(QUERIES.schema),
)
async def predict(request: Request, name: Name) -> Response:
    """Predict with the current tree. A prediction with an `id` is remembered for its label."""
    with body_claim(request) as claim:
        body, may_write = await read_body(request, claim), partial(require_write_access, request)
        answers = await answer(registry_of(request), name, body, may_write)
    return Response(answers, media_type="application/json")


@router.post("/labels", response_model=LabelReceipt, openapi_extra=describe_batch(LABELS.schema))
async def learn_labels(request: Request, name: Name, *, correct: Correct = False) -> Response:
    """Score earlier predictions against their labels, and learn their rows."""
    return await _learn(request, name, "labels", correct, None)


async def _learn(
    request: Request, name: str, kind: Kind, is_correcting: bool, span: Span | None
) -> Response:
    with body_claim(request) as claim:
        body = await read_body(request, claim, *[ARROW] * (kind != "labels"))
        registry = registry_of(request)
        entry = Entry(kind, registry.now(), body, "correct" if is_correcting else "refuse", span)
        return json_response(await registry.learn(name, entry))
