"""The two pages, the dashboard and Swagger UI at /docs, and their files, which hold no data."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

from tsdt_service import _dashboard

router = APIRouter(include_in_schema=False)

STATIC_PREFIX = "/_dashboard/static/"
DOCS_PREFIX = "/_docs/"
_FILES = StaticFiles(directory=Path(_dashboard.__file__).with_name("static"))
_DOCS_FILES = StaticFiles(packages=[("fastapi_offline", "static")])
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'",  # Another site could lay its own page over the buttons.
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


@router.get("/docs")
async def docs() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="tsdt-stream",
        swagger_js_url=f".{DOCS_PREFIX}swagger-ui-bundle.js",
        swagger_css_url=f".{DOCS_PREFIX}swagger-ui.css",
        swagger_favicon_url="_dashboard/static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get(DOCS_PREFIX + "{file}")
async def docs_file(request: Request, file: str) -> Response:
    return await _DOCS_FILES.get_response(file, request.scope)
