"""What the dashboard does with a tree. It names the one on show by its ETag, so none can slip in.

A draft is an edited tree or an alternative. It is kept as a tree that was read is, and no longer.
"""

import asyncio
import hashlib
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from tsdt_service._api.errors import NotFoundError, as_bad_input
from tsdt_service._dashboard.editing import edited
from tsdt_service._dashboard.trying import answer_to
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._hosting.read_trees import KEPT_SECONDS
from tsdt_service._hosting.registry import Registry
from tsdt_service._http.bodies import read_object
from tsdt_service._http.requests import Name, registry_of
from tsdt_service._http.responses import json_response
from tsdt_service._http.trees import (
    ANY_TREE,
    Format,
    Found,
    compared,
    exported,
    find_alternatives,
    find_tree,
    note_read,
    tree_read_under,
)
from tsdt_service._model.view import View
from tsdt_stream import Tree
from tsdt_stream._tree.exports.wording import subject

router = APIRouter(prefix="/_dashboard/models/{name}", include_in_schema=False)

PAGE_TREE = rf"{ANY_TREE}|^d[0-9a-f]{{16}}$"
_N_ALTERNATIVES = 5


class Edit(BaseModel):
    path: list[int]  # the child that is taken at each test
    value: str | None  # None cuts the subtree.


_EDIT, _TYPED = TypeAdapter(Edit), TypeAdapter(dict[str, str])


async def view_of(registry: Registry, name: str, instance: str) -> View:
    if instance not in ("", (view := await registry.view(name)).instance_id):
        raise NotFoundError(f"this link is to an earlier model named {name!r}, which was deleted")
    return view


async def find_shown(registry: Registry, name: str, view: View, which: str) -> Found:
    """As `find_tree`, and also a draft, or the tree that was read under an ETag."""
    if which.startswith('"'):
        return Found(which, tree_read_under(registry, name, view, which), None)
    if not which.startswith("d"):
        return await find_tree(registry, name, view, which)
    if document := registry.read_trees.under(name, f"{view.instance_id}-{which}"):
        return Found(which, document, None)
    raise NotFoundError(
        f"this draft is gone: one is kept for {KEPT_SECONDS // 60} minutes after it was last "
        "on show, or until the server stops"
    )


async def _tree_under(request: Request, name: str, etag: str) -> tuple[View, Tree]:
    view = await (registry := registry_of(request)).view(name)
    document = tree_read_under(registry, name, view, etag)
    return view, await asyncio.to_thread(Tree.from_dict, document)


def _keep_draft(registry: Registry, name: str, view: View, tree: Tree) -> dict[str, str]:
    document = to_json(tree.to_dict())
    draft = f"d{hashlib.blake2b(document, digest_size=8).hexdigest()}"
    tag = note_read(registry, name, view, Found(draft, document, None))
    return {"draft": draft, "etag": f'"{tag}"'}


@router.get("/export")
async def page_export(
    request: Request,
    name: Name,
    etag: str,
    format: Format,
    dialect: str | None = None,
    proba_of: str | None = None,
) -> Response:
    view = await (registry := registry_of(request)).view(name)
    found = await find_shown(registry, name, view, etag)
    return await exported(view, found, format, dialect=dialect, proba_of=proba_of)


@router.get("/diff")
async def page_diff(request: Request, name: Name, old: str, new: str, instance: str) -> Response:
    view = await view_of(registry := registry_of(request), name, instance)
    both = [await find_shown(registry, name, view, which) for which in (old, new)]
    return json_response(await compared(registry, name, view, *both))


@router.post("/predict")
async def page_row(request: Request, name: Name, etag: str) -> Response:
    """It is no prediction of the model's, so nothing watches or records it."""
    typed, (_, tree) = await read_object(request, _TYPED), await _tree_under(request, name, etag)
    return json_response(answer_to(tree._flat, typed))


@router.post("/drafts")
async def page_edit(request: Request, name: Name, etag: str) -> Response:
    edit, (view, tree) = await read_object(request, _EDIT), await _tree_under(request, name, etag)
    with as_bad_input():
        tests = edited(tree._flat.structure, edit.path, edit.value)
    registry = registry_of(request)
    own = await registry.call(name, partial(ModelHandle.own_tree, tests=tests))
    return json_response(_keep_draft(registry, name, view, own))


@router.post("/alternatives")
async def page_alternatives(request: Request, name: Name, instance: str) -> Response:
    view = await view_of(registry := registry_of(request), name, instance)
    cards: list[dict[str, Any]] = []
    for tree, metric, score, mean, std in await find_alternatives(request, name, _N_ALTERNATIVES):
        features = dict.fromkeys(map(subject, tree._flat.structure.splits.values()))
        cards.append(
            _keep_draft(registry, name, view, tree)
            | {"metric": metric, "score": score, "mean": mean, "std": std}
            | {"version": tree.version, "n_seen": tree.n_seen, "n_leaves": tree.n_leaves}
            | {"features": list(features), "text": tree.export().rstrip()}
        )
    return json_response(cards)
