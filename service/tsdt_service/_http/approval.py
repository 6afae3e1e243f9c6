"""The routes that freeze a tree, serve it, and answer for a past decision."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic_core import from_json
from starlette.convertors import PathConvertor, register_url_convertor

from tsdt_service._api.errors import BadInputError, PreconditionError
from tsdt_service._api.ids import spelt_as
from tsdt_service._api.limits import MAX_TEXT
from tsdt_service._api.messages import Decision, EventId, ReleaseItem
from tsdt_service._disk import changes
from tsdt_service._http.access import require_write_access
from tsdt_service._http.bodies import describe_object, read_object
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._http.trees import tree_read_under

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # An id may have slashes and line breaks.


register_url_convertor("any_text", _AnyText())


class Freezing(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: int | None = Field(None, ge=0, lt=2**63, description="By default, the latest.")
    tree: dict[str, Any] | None = Field(None, description="Your own tests, as a tree's JSON.")
    note: str | None = Field(None, max_length=MAX_TEXT)


class Serving(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    release: int | None = Field(ge=0, lt=2**63, description="null for the learner's latest tree.")


_FREEZING, _SERVING = TypeAdapter(Freezing), TypeAdapter(Serving)


@router.post(
    "/releases",
    status_code=201,
    response_model=ReleaseItem,
    openapi_extra=describe_object(_FREEZING.json_schema()),
)
async def create_release(
    request: Request,
    name: Name,
    if_match: Annotated[str, Header(description="The ETag of the tree that was read.")] = "",
) -> Response:
    """Freeze one of the learner's trees, or your own tests refitted. This does not serve it."""
    wanted, registry = await read_object(request, _FREEZING), registry_of(request)
    if wanted.tree is not None:
        if wanted.version is not None or if_match not in ("", "*"):
            raise BadInputError("give either a tree, or a version or If-Match, not both")
        freeze_own = partial(changes.freeze_own, tests=wanted.tree, note=wanted.note)
        return json_response(await registry.change(name, freeze_own), 201)
    view, version, read = await registry.view(name), wanted.version, None
    if if_match not in ("", "*"):
        read, version = tree_read_under(registry, name, view, if_match), None
        if wanted.version not in (None, found := from_json(read)["version"]):
            raise PreconditionError(f"that ETag is of version {found}, not {wanted.version}")
    elif version is not None:
        read = registry.read_trees.last_of(name, view.instance_id, version)
    freeze = partial(changes.freeze, version=version, read=read, note=wanted.note)
    return json_response(await registry.change(name, freeze), 201)


@router.get("/releases", response_model=list[ReleaseItem])
async def list_releases(request: Request, name: Name) -> Response:
    """All releases, oldest first, and when each was served."""
    return json_response(await registry_of(request).read(name, lambda f: f.releases.read_all()))


@router.put(
    "/serving",
    response_model=Serving,
    openapi_extra=describe_object(_SERVING.json_schema(), is_required=True),
)
async def serve(request: Request, name: Name) -> Response:
    """Answer predictions with a release, or with the learner's latest tree. Learning goes on."""
    wanted = await read_object(request, _SERVING)
    await registry_of(request).change(name, partial(changes.serve, number=wanted.release))
    return json_response(wanted)


@router.get("/serving", response_model=Serving)
async def get_serving(request: Request, name: Name) -> Response:
    """The release that is served, if any."""
    release = (await registry_of(request).view(name)).release
    return json_response(Serving(release=release.number if release else None))


@router.get("/predictions/{id:any_text}", response_model=Decision)
async def get_decision(
    request: Request,
    name: Name,
    id: str,
    type: Annotated[
        Literal["string", "integer"] | None, Query(description="The id's type.")
    ] = None,
    offset: Annotated[int, Query(ge=0, lt=2**62, description="Earlier ones to skip.")] = 0,
) -> Response:
    """The latest prediction with this id, and the earlier ones. Needs the write token."""
    ids = ids_spelt(request, id, type)
    return json_response(await registry_of(request).decision(name, ids, offset))


def ids_spelt(request: Request, id: str, type: str | None = None) -> list[EventId]:
    """The ids that this text may stand for. Raises unless the request may see decisions."""
    require_write_access(request, "a decision holds a user's row")
    kind = {"string": str, "integer": int}.get(type or "", object)
    ids = [each for each in spelt_as(id) if isinstance(each, kind)]
    if not ids:
        raise BadInputError("the id is not an integer")
    return ids
