"""The dashboard's page and its files, which hold no data."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from tsdt_service import _dashboard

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
