"""The routes under /v1/models."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Path, Request, Response
from fastapi.responses import PlainTextResponse

from tsdt_service._http.bodies import Batches
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._messages import (
    Description,
    Event,
    Parameters,
    Prediction,
    Query,
    Receipt,
    TreeDocument,
)
from tsdt_service._registry import Registry
from tsdt_stream._exports.text import to_text

Name = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=128)]

router = APIRouter(prefix="/v1/models", responses=REFUSALS)
_events, _queries = Batches(Event), Batches(Query)


def _registry(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


@router.post("/{name}/events", response_model=Receipt, openapi_extra=_events.openapi)
async def learn(request: Request, name: Name) -> Response:
    """Learn events in order: all of them or, if one is bad, none. First use creates the model."""
    events, _ = await _events.read(request)
    return json_response(await _registry(request).learn(name, events))


@router.post(
    "/{name}/predict", response_model=Prediction | list[Prediction], openapi_extra=_queries.openapi
)
async def predict(request: Request, name: Name) -> Response:
    """Predict with the current tree, and show the path to each leaf."""
    queries, is_batch = await _queries.read(request)
    predictions = _registry(request).view(name).predict(queries)
    return json_response(predictions if is_batch else predictions[0])


@router.get(
    "/{name}/tree",
    response_model=TreeDocument,
    responses={200: {"content": {"text/plain": {}}}, 304: {"description": "Not modified."}},
)
async def get_tree(
    request: Request,
    name: Name,
    format: Literal["json", "text"] = "json",
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The best tree found so far."""
    view = _registry(request).view(name)
    tag = f'"{view.tag}-{format}"'
    if tag in if_none_match or if_none_match == "*":
        response = Response(status_code=304)
    elif format == "text":
        response = PlainTextResponse(to_text(view.tree) + "\n")
    else:
        response = json_response(view.tree.to_dict())
    response.headers.update({"ETag": tag, "Cache-Control": "no-cache"})
    return response


@router.put("/{name}", response_model=Description, responses={201: {"model": Description}})
async def create_model(
    request: Request, name: Name, parameters: Parameters | None = None
) -> Response:
    """Create a model with parameters of your own. Repeating the request is harmless."""
    registry = _registry(request)
    is_new = await registry.create(name, parameters or Parameters())
    return json_response(registry.view(name).description, 201 if is_new else 200)


@router.get("/{name}", response_model=Description)
async def describe_model(request: Request, name: Name) -> Response:
    """A model's parameters and size."""
    return json_response(_registry(request).view(name).description)


@router.delete("/{name}", status_code=204)
async def delete_model(request: Request, name: Name) -> None:
    """Delete a model for good."""
    await _registry(request).delete(name)


@router.get("", response_model=list[Description])
async def list_models(request: Request) -> Response:
    """All models, by name."""
    return json_response([view.description for view in _registry(request).views()])
