"""The routes that give a model's trees: the one served, the learner's, releases and versions."""

import asyncio
import zlib
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Header, Query, Request, Response

from tsdt_service._api.errors import (
    BadInputError,
    PreconditionError,
    as_bad_input,
    no_release,
    no_version,
)
from tsdt_service._api.messages import Comparison
from tsdt_service._api.tree_schema import Alternative, RegressionDocument, TreeDocument
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._hosting.read_trees import KEPT_SECONDS
from tsdt_service._hosting.registry import Registry
from tsdt_service._http.access import require_write_access
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response
from tsdt_service._model.view import View
from tsdt_stream import Tree
from tsdt_stream._engine import DEFAULT_LEARNER, MOST_ALTERNATIVES
from tsdt_stream._engine import Alternative as Choice
from tsdt_stream._tree.diff import compare
from tsdt_stream._tree.exports.formats import FORMATS, ONNX, export_bytes, given_options

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])

_MEDIA_TYPES = {"text": "text/plain", "svg": "image/svg+xml", ONNX: "application/octet-stream"}
_INERT = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'"}
_PATIENCE_SECONDS = 2
_RELEASE = r"live|[0-9]{1,18}"
ANY_TREE = rf"^(served|v[0-9]{{1,18}}|{_RELEASE})$"
_WHICH = "A release's number, `served`, `live` for the learner's latest, or `v7` for version 7."

Format: Any = Literal[*FORMATS]
Version = Annotated[int | None, Query(ge=0, lt=2**63, description="A learner's version.")]


class Found(NamedTuple):
    tag: str  # changes whenever the tree does
    document: bytes | None  # None for the learner's latest, which is in the view
    release: int | None
    version: int | None = None  # unless it is a release

    def tree(self, view: View) -> Tree:
        if view.release and view.release.number == self.release:
            return view.release.tree
        return Tree.from_dict(self.document) if self.document else view.tree


def _latest(view: View) -> Found:
    return Found(f"{view.n_seen}.{view.n_changes}", None, None, view.tree.version)


def note_read(registry: Registry, name: str, view: View, found: Found) -> str:
    """Keep a tree that a client is reading, and return the start of its ETags."""
    tag, document = f"{view.instance_id}-{found.tag}", found.document or view.tree_json
    registry.read_trees.keep(name, view.instance_id, tag, found.version, document)
    return tag


def tree_read_under(registry: Registry, name: str, view: View, etag: str) -> bytes:
    """A proxy may have made the ETag weak, or added its compression to it."""
    instance, _, rest = etag.strip().removeprefix("W/").strip('"').partition("-")
    if instance == view.instance_id:
        if (tag := rest.partition("-")[0]) == _latest(view).tag:
            return view.tree_json
        if document := registry.read_trees.under(name, f"{instance}-{tag}"):
            return document
    raise PreconditionError(
        f"no tree is kept under that ETag, as each is for {KEPT_SECONDS // 60} minutes after it "
        "was read, or until the server stops; read the tree again"
    )


async def find_tree(registry: Registry, name: str, view: View, which: str) -> Found:
    if which == "served" and view.release:
        return Found(f"r{view.release.number}", view.release.document, view.release.number)
    if which in ("served", "live", f"v{view.tree.version}"):
        return _latest(view)
    number, is_version = int(which.removeprefix("v")), which.startswith("v")

    def read(file: ModelFile) -> bytes | None:
        return file.history.read_tree(number) if is_version else file.releases.read_tree(number)

    if (document := await registry.read(name, read)) is None:
        raise (no_version if is_version else no_release)(name, number)
    return (
        Found(which, document, None, number)
        if is_version
        else Found(f"r{number}", document, number)
    )


async def exported(view: View, found: Found, format: str, **options: str | None) -> Response:
    if format == "json":
        return Response(found.document or view.tree_json, media_type="application/json")
    with as_bad_input():
        content = await asyncio.to_thread(
            lambda: export_bytes(found.tree(view)._flat, format, **options)
        )
    return Response(content, 200, _INERT, _MEDIA_TYPES.get(format, "text/plain"))


async def find_alternatives(request: Request, name: str, n_trees: int) -> list[Choice]:
    require_write_access(request, "a search for alternatives holds up the model's writes")
    registry = registry_of(request)
    if (learner := (await registry.view(name)).facts["parameters"].learner) != DEFAULT_LEARNER:
        raise BadInputError(f"the {learner} learner does not offer alternatives")
    return await registry.call(name, partial(ModelHandle.alternatives, n_trees=n_trees))


async def compared(registry: Registry, name: str, view: View, *both: Found) -> dict[str, Any]:
    """The rows are counted in a turn between writes, but no read waits out a long search."""
    old, new = await asyncio.to_thread(lambda: [found.tree(view) for found in both])
    judge = partial(ModelHandle.verdict, old=old, new=new)
    verdict = await registry.call_soon(name, judge, _PATIENCE_SECONDS)
    return await asyncio.to_thread(compare, old._flat, new._flat, verdict)


@router.get(
    "/tree",
    response_model=TreeDocument | RegressionDocument,
    responses={
        200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}},
        304: {"description": "Not modified."},
    },
)
async def get_tree(
    request: Request,
    name: Name,
    *,
    format: Format = "json",
    version: Version = None,
    release: Annotated[
        str | None,
        Query(pattern=f"^({_RELEASE})$", description="A number, or `live` for the learner's tree."),
    ] = None,
    proba_of: Annotated[str | None, Query(description="A class, for SQL or Python.")] = None,
    dialect: Annotated[str | None, Query(description="The SQL's database.")] = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The tree that is served; or a release, or one of the learner's versions."""
    if release and version is not None:
        raise BadInputError("give either version or release, not both")
    with as_bad_input():
        options = given_options(format, dialect=dialect, proba_of=proba_of)
    registry, which = registry_of(request), release or "served"
    view = await registry.view(name)
    found = await find_tree(registry, name, view, which if version is None else f"v{version}")
    variant = f"{format}-{zlib.crc32(ascii(options).encode()):x}" if options else format
    tag = f'"{note_read(registry, name, view, found)}-{variant}"'
    if tag in if_none_match or if_none_match == "*":
        response = Response(status_code=304)
    else:
        response = await exported(view, found, format, **options)
    response.headers.update({"ETag": tag, "Cache-Control": "no-cache"})
    return response


@router.get("/alternatives", response_model=list[Alternative])
async def list_alternatives(
    request: Request, name: Name, n: Annotated[int, Query(ge=1, le=MOST_ALTERNATIVES)] = 5
) -> Response:
    """The learner's latest tree, and others that differ and are about as good. It takes seconds."""
    found = await find_alternatives(request, name, n)
    return json_response(
        [
            {"tree": tree.to_dict(), "metric": metric, "score": score}
            | {"difference": {"mean": mean, "std": std}}
            for tree, metric, score, mean, std in found
        ]
    )


@router.get("/diff", response_model=Comparison)
async def compare_trees(
    request: Request,
    name: Name,
    old: Annotated[str, Query(alias="from", pattern=ANY_TREE, description=_WHICH)] = "served",
    new: Annotated[str, Query(alias="to", pattern=ANY_TREE, description=_WHICH)] = "live",
) -> Response:
    """What differs between two trees: by default, the one served and the learner's latest."""
    registry = registry_of(request)
    view = await registry.view(name)
    both = [await find_tree(registry, name, view, which) for which in (old, new)]
    return json_response(await compared(registry, name, view, *both))
