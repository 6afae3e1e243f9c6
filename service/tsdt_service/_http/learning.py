"""The routes that take rows: events, predictions and late labels."""

from fastapi import APIRouter, Request, Response

from tsdt_service._http.access import require_write_access
from tsdt_service._http.requests import KNOWN_QUERY, Name, describe_batch, read_body, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._messages import LabelReceipt, Prediction, Receipt
from tsdt_service._model.entries import EVENTS, LABELS
from tsdt_service._parsing import Parser
from tsdt_service._registry import has_ids
from tsdt_service._rows import Query

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])
_QUERIES = Parser(Query)


@router.post("/events", response_model=Receipt, openapi_extra=describe_batch(EVENTS.schema))
async def learn_events(request: Request, name: Name) -> Response:
    """Learn events in order: all of them or, if one is bad, none. First use creates the model."""
    return json_response(await registry_of(request).learn(name, "events", await read_body(request)))


@router.post(
    "/predict",
    response_model=Prediction | list[Prediction],
    openapi_extra=describe_batch(_QUERIES.schema),
)
async def predict(request: Request, name: Name) -> Response:
    """Predict with the current tree. A prediction with an `id` is remembered for its label."""
    body = await read_body(request)
    queries = _QUERIES.parse(body)
    if has_ids(queries):
        require_write_access(request)
    predictions = await registry_of(request).predict(name, queries)
    return json_response(predictions if body.is_batch else predictions[0])


@router.post("/labels", response_model=LabelReceipt, openapi_extra=describe_batch(LABELS.schema))
async def learn_labels(request: Request, name: Name) -> Response:
    """Score earlier predictions against their labels, and learn their rows."""
    return json_response(await registry_of(request).learn(name, "labels", await read_body(request)))
