"""The routes that manage models and look into them."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from tsdt_service._api.messages import Damaged, Description, HistoryItem, Metrics, RegressionMetrics
from tsdt_service._api.parameters import KINDS, read_parameters
from tsdt_service._disk.changes import patch
from tsdt_service._http.bodies import describe_object, read_object, read_text
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._model.view import STATUS

router = APIRouter(prefix="/v1/models", responses=REFUSALS, dependencies=[KNOWN_QUERY])

_LIST_PATIENCE_SECONDS = 1
_CHANGES = TypeAdapter(dict[str, Any])


@router.get("/{name}/metrics", response_model=Metrics | RegressionMetrics)
async def get_metrics(request: Request, name: Name) -> Response:
    """Test-then-train figures: overall, and for the latest 1,000 predictions scored."""
    return json_response((await registry_of(request).view(name)).metrics())


@router.get("/{name}/history", response_model=list[HistoryItem])
async def get_history(request: Request, name: Name) -> Response:
    """Changes of structure, drifts, corrections, erasures and replacements, oldest first."""
    return json_response(await registry_of(request).read(name, lambda file: file.history.read()))


@router.put(
    "/{name}",
    response_model=Description,
    responses={201: {"model": Description}},
    openapi_extra=describe_object({"anyOf": [kind.model_json_schema() for kind in KINDS.values()]}),
)
async def create_model(
    request: Request,
    name: Name,
    *,
    first_use: Annotated[bool, Query(description="Refuse if it was deleted with others.")] = False,
) -> Response:
    """Create a model with the given parameters. Repeating the request is harmless."""
    parameters = read_parameters(await read_text(request))
    view, is_new = await registry_of(request).call(
        name, lambda handle: handle.create(parameters, is_first_use=first_use), may_create=True
    )
    return json_response(view.description, 201 if is_new else 200)


@router.patch(
    "/{name}", response_model=Description, openapi_extra=describe_object(_CHANGES.json_schema())
)
async def change_model(request: Request, name: Name) -> Response:
    """Change the parameters given, and keep the rows. The learner's tree obeys them at once."""
    given = await read_object(request, _CHANGES)
    view = await registry_of(request).change(name, partial(patch, given=given))
    return json_response(view.description)


@router.get("/{name}", response_model=Description)
async def describe_model(request: Request, name: Name) -> Response:
    """A model's parameters, size and accuracy."""
    return json_response((await registry_of(request).view(name)).description)


@router.delete("/{name}", status_code=204)
async def delete_model(request: Request, name: Name) -> None:
    """Delete a model and its file for good."""
    await registry_of(request).delete(name)


@router.get("", response_model=list[Description | Damaged])
async def list_models(request: Request) -> Response:
    """All models, by name."""
    registry = registry_of(request)
    await registry.recovered(_LIST_PATIENCE_SECONDS)
    return json_response(
        [
            {key: value for key, value in each.items() if key != STATUS}
            for each in registry.listings()
        ]
    )
