"""What the dashboard fetches. These routes are private, and may change in any release."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from tsdt_service._api.errors import NotFoundError
from tsdt_service._api.messages import Decision
from tsdt_service._dashboard.content import Shown, content
from tsdt_service._dashboard.decisions import in_words
from tsdt_service._dashboard.listing import summary
from tsdt_service._http.access import may_write
from tsdt_service._http.approval import ids_spelt
from tsdt_service._http.dashboard_trees import PAGE_TREE, find_shown, view_of
from tsdt_service._http.requests import Name, registry_of
from tsdt_service._http.responses import json_response
from tsdt_service._http.trees import note_read
from tsdt_stream import Tree

router = APIRouter(prefix="/_dashboard/models", include_in_schema=False)


@router.get("")
async def page_list(request: Request) -> Response:
    registry = registry_of(request)
    await registry.recovered(0)
    models = await asyncio.to_thread(lambda: list(map(summary, registry.listings())))
    return json_response({"models": models, "may_write": may_write(request)})


@router.get("/{name}")
async def page_content(
    request: Request,
    name: Name,
    *,
    tree: Annotated[str, Query(pattern=PAGE_TREE)] = "served",
    against: Literal["served", "before"] = "served",
    instance: str = "",
    known: str = "",
) -> Response:
    """`known` is the `state` of an earlier answer. If that still holds, the answer is empty."""
    registry = registry_of(request)
    view = await view_of(registry, name, instance)
    releases = await registry.read(name, lambda file: file.releases.read_all())
    found, served = await find_shown(registry, name, view, tree), view.release
    # A page that polls is not the reader who then releases a bare version.
    etag = f'"{note_read(registry, name, view, found._replace(version=None))}"'
    counts = view.n_seen, view.n_changes, view.backlog, len(releases), hash(tuple(view.shifts))
    state = repr((name, view.instance_id, *counts, served and served.number, found.tag, against))
    if state == known:
        return Response(status_code=204)
    chosen, draft = await asyncio.to_thread(found.tree, view), tree if tree[0] == "d" else None
    is_rival = served and against == "served" and found.release != served.number
    stored, before = None, chosen.version - 1
    if not (draft or is_rival):
        stored = await registry.read(name, lambda file: file.history.read_tree(before))
    history = await registry.read(name, lambda file: file.history.read())

    def respond() -> Response:
        shown = Shown(chosen, found.release, draft, Tree.from_dict(stored) if stored else None)
        if draft or is_rival:
            shown = shown._replace(previous=(served or view).tree, is_against_served=True)
        return json_response(
            {"state": state, "etag": etag, **content(view, shown, history, releases)}
        )

    return await asyncio.to_thread(respond)


@router.get("/{name}/decisions")
async def page_decisions(request: Request, name: Name, id: str, instance: str = "") -> Response:
    """The id is in the query, where no browser or proxy takes its dots and slashes for a path."""
    registry, found = registry_of(request), list[Decision]()
    spellings = [ids_spelt(request, text) for text in dict.fromkeys([id, id.strip()])]
    await view_of(registry, name, instance)  # A model that is not there is an error.
    for ids in spellings:  # A pasted id may have gained a space.
        for each in () if found else ids:
            with suppress(NotFoundError):
                found.append(await registry.decision(name, [each], 0))
    return json_response(in_words(found))
