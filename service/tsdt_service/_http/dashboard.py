"""The dashboard's routes. Those under /_dashboard are its own, and may change in any release."""

import asyncio
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from tsdt_service import _dashboard
from tsdt_service._dashboard.outline import outline
from tsdt_service._dashboard.rivals import shortlist
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._errors import NotFoundError
from tsdt_service._http.requests import Name, registry_of
from tsdt_service._http.responses import json_response
from tsdt_service._http.trees import Version, find_tree
from tsdt_service._model.error_board import ErrorBoard
from tsdt_stream import Tree

router = APIRouter(include_in_schema=False)

STATIC_PREFIX = "/_dashboard/static/"
_FILES = StaticFiles(directory=Path(_dashboard.__file__).with_name("static"))
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def page(request: Request) -> Response:
    return await page_file(request, "index.html")


@router.get(STATIC_PREFIX + "{file:path}")
async def page_file(request: Request, file: str) -> Response:
    response = await _FILES.get_response(file, request.scope)
    response.headers.update(_HEADERS)
    return response


@router.get("/_dashboard/models/{name}")
async def page_content(request: Request, name: Name, version: Version = None) -> Response:
    registry = registry_of(request)
    view = await registry.view(name)
    if not view.tree.n_seen:
        raise NotFoundError(f"{name!r} has no tree yet")
    which = "live" if version is None else f"v{version}"
    tree = (await find_tree(registry, name, view, which)).tree(view)
    stored = await registry.read(name, partial(ModelFile.read_tree, version=tree.version - 1))
    history = await registry.read(name, ModelFile.read_history)

    def respond() -> Response:
        board = view.scores.board
        if isinstance(board, ErrorBoard):
            baseline, curve = board.overall_scores()["mae_baseline"], None
        else:
            baseline, curve = board.overall_scores()["majority_baseline"], board.curve.points()
        return json_response(
            {
                "description": view.description,
                "baseline": baseline,
                "tree": outline(tree, Tree.from_dict(stored) if stored else None),
                "history": [item for item in history if item["n_seen"] <= view.tree.n_seen],
                "curve": curve,
                "rivals": shortlist(view.rivals),
                "objective": view.tree.to_dict().get("objective"),
            }
        )

    return await asyncio.to_thread(respond)
