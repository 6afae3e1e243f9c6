"""The routes that manage models and look into them."""

import asyncio
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import ValidationError

from tsdt_service._disk.model_file import ModelFile
from tsdt_service._errors import BadInputError, NotFoundError
from tsdt_service._http.requests import KNOWN_QUERY, Name, describe_optional, read_body, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._messages import Damaged, Description, HistoryItem, Metrics, RegressionMetrics
from tsdt_service._model.view import View
from tsdt_service._parameters import KINDS, PARAMETERS
from tsdt_service._registry import Registry
from tsdt_service._tree_schema import RegressionDocument, TreeDocument
from tsdt_stream import Tree
from tsdt_stream._engine import EXPORTS, check_option

router = APIRouter(prefix="/v1/models", responses=REFUSALS, dependencies=[KNOWN_QUERY])

_SVG = "image/svg+xml"
_INERT = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'"}

Format: Any = Literal["json", *EXPORTS]
Version = Annotated[int | None, Query(ge=0, lt=2**63, description="An earlier one.")]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadInputError(str(error)) from None


async def earlier_tree(
    registry: Registry, name: str, view: View, version: int | None
) -> bytes | None:
    """A version's JSON, or None if the one in view is meant."""
    if version in (None, view.tree.version):
        return None
    document = await registry.read(name, partial(ModelFile.read_tree, version=version))
    if document is None:
        raise NotFoundError(f"version {version} is not in the history of {name!r}")
    return document


@router.get(
    "/{name}/tree",
    response_model=TreeDocument | RegressionDocument,
    responses={
        200: {"content": {"text/plain": {}, _SVG: {}}},
        304: {"description": "Not modified."},
    },
)
async def get_tree(
    request: Request,
    name: Name,
    format: Format = "json",
    version: Version = None,
    proba_of: Annotated[str | None, Query(description="A class, for SQL or Python.")] = None,
    dialect: Annotated[str | None, Query(description="The SQL's database.")] = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The best tree found so far, or an earlier version as it was last served."""
    given = {"dialect": dialect, "proba_of": proba_of}
    options = {option: value for option, value in given.items() if value is not None}
    with _refusing():
        for option in options:
            check_option(option, format)
    registry = registry_of(request)
    view = await registry.view(name)
    earlier = await earlier_tree(registry, name, view, version)
    state = f"v{version}" if earlier else view.tree.n_seen
    variant = f"{format}-{zlib.crc32(ascii(options).encode()):x}" if options else format
    tag = f'"{view.instance_id}-{state}-{variant}"'
    if tag in if_none_match or if_none_match == "*":
        response = Response(status_code=304)
    elif format != "json":
        tree = Tree.from_dict(earlier) if earlier else view.tree
        with _refusing():
            text = await asyncio.to_thread(tree.export, format, **options)
        response = Response(text, 200, _INERT, _SVG if format == "svg" else "text/plain")
    else:
        response = Response(earlier or view.tree_json, media_type="application/json")
    response.headers.update({"ETag": tag, "Cache-Control": "no-cache"})
    return response


@router.get("/{name}/metrics", response_model=Metrics | RegressionMetrics)
async def get_metrics(request: Request, name: Name) -> Response:
    """Test-then-train figures: overall, and for the latest 1,000 predictions scored."""
    return json_response((await registry_of(request).view(name)).metrics())


@router.get("/{name}/history", response_model=list[HistoryItem])
async def get_history(request: Request, name: Name) -> Response:
    """The latest 1,000 changes of structure, drifts and false alarms, oldest first."""
    return json_response(await registry_of(request).read(name, ModelFile.read_history))


@router.put(
    "/{name}",
    response_model=Description,
    responses={201: {"model": Description}},
    openapi_extra=describe_optional(
        {"anyOf": [kind.model_json_schema() for kind in KINDS.values()]}
    ),
)
async def create_model(request: Request, name: Name) -> Response:
    """Create a model with parameters of your own. Repeating the request is harmless."""
    body = await read_body(request)
    try:
        parameters = PARAMETERS.validate_json(body.text or b"{}")
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        cause = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            cause = "a model of this learner and task has no such parameter"
        raise BadInputError(": ".join([*map(str, error["loc"][1:2]), cause])) from None
    view, is_new = await registry_of(request).create(name, parameters)
    return json_response(view.description, 201 if is_new else 200)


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
    if registry.is_recovering:
        await asyncio.shield(request.app.state.starting)
    return json_response(registry.listings())
