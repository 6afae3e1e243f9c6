"""The page at /docs: Swagger UI, from files that this server holds."""

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

DOCS_PREFIX = "/_docs/"
_FILES = StaticFiles(packages=[("fastapi_offline", "static")])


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
    return await _FILES.get_response(file, request.scope)
