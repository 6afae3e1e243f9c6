"""The routes that take rows: events, predictions and late labels."""

from functools import partial

from fastapi import APIRouter, Request, Response

from tsdt_service._api.messages import LabelReceipt, Prediction, Receipt
from tsdt_service._hosting.predicting import answer
from tsdt_service._http.access import require_write_access
from tsdt_service._http.bodies import ARROW, body_claim, describe_batch, media_type_of, read_body
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._model.entries import EVENTS, LABELS, QUERIES, Kind

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])


@router.post("/events", response_model=Receipt, openapi_extra=describe_batch(EVENTS.schema, ARROW))
async def learn_events(request: Request, name: Name) -> Response:
    """Learn events in order: all of them or, if one is bad, none. First use creates the model."""
    kind: Kind = "arrow" if media_type_of(request) == ARROW else "events"
    return await _learn(request, name, kind, ARROW)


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
async def learn_labels(request: Request, name: Name) -> Response:
    """Score earlier predictions against their labels, and learn their rows."""
    return await _learn(request, name, "labels")


async def _learn(request: Request, name: str, kind: Kind, *other_types: str) -> Response:
    with body_claim(request) as claim:
        body = await read_body(request, claim, *other_types)
        return json_response(await registry_of(request).learn(name, kind, body))
