"""What the dashboard fetches. These routes are private, and may change in any release."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from tsdt_service._api.errors import NotFoundError
from tsdt_service._dashboard.content import Shown, content
from tsdt_service._dashboard.decisions import in_words
from tsdt_service._dashboard.listing import summary
from tsdt_service._http.access import may_write
from tsdt_service._http.approval import ids_spelt
from tsdt_service._http.requests import Name, registry_of
from tsdt_service._http.responses import json_response
from tsdt_service._http.trees import ANY_TREE, find_tree, note_read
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
    tree: Annotated[str, Query(pattern=ANY_TREE)] = "served",
    against: Literal["served", "before"] = "served",
    instance: str = "",
    known: str = "",
) -> Response:
    """`known` is the `state` of an earlier answer. If that still holds, the answer is empty."""
    registry = registry_of(request)
    view = await registry.view(name)
    if instance not in ("", view.instance_id):
        raise NotFoundError(f"this link is to an earlier model named {name!r}, which was deleted")
    releases = await registry.read(name, lambda file: file.releases.read_all())
    found, served = await find_tree(registry, name, view, tree), view.release
    # A page that polls is not the reader who then releases a bare version.
    etag = f'"{note_read(registry, name, view, found._replace(version=None))}"'
    counts = view.n_seen, view.n_changes, view.backlog, len(releases)
    state = repr((name, view.instance_id, *counts, served and served.number, found.tag, against))
    if state == known:
        return Response(status_code=204)
    chosen = await asyncio.to_thread(found.tree, view)
    rival = served if served and against == "served" and found.release != served.number else None
    before = chosen.version - 1
    stored = None if rival else await registry.read(name, lambda f: f.history.read_tree(before))
    history = await registry.read(name, lambda file: file.history.read())

    def respond() -> Response:
        previous = rival.tree if rival else Tree.from_dict(stored) if stored else None
        shown = Shown(chosen, found.release, previous, rival.number if rival else None)
        return json_response(
            {"state": state, "etag": etag, **content(view, shown, history, releases)}
        )

    return await asyncio.to_thread(respond)


@router.get("/{name}/decisions")
async def page_decisions(request: Request, name: Name, id: str) -> Response:
    """The id is in the query, where no browser or proxy takes its dots and slashes for a path."""
    registry, ids, found = registry_of(request), ids_spelt(request, id), []
    await registry.view(name)  # A model that is not there is an error, unlike a decision.
    for each in ids:
        with suppress(NotFoundError):
            found.append(await registry.decision(name, [each], 0))
    return json_response(in_words(found))
