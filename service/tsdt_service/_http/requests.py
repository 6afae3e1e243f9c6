"""What routes take from a request: a model's name, the registry, and a known query."""

from reprlib import repr as show
from typing import Annotated

from fastapi import Depends, Path, Request

from tsdt_service._api.errors import BadInputError
from tsdt_service._api.limits import MAX_NAME, NAME_PATTERN
from tsdt_service._hosting.registry import Registry

Name = Annotated[str, Path(pattern=NAME_PATTERN, max_length=MAX_NAME)]


def registry_of(request: Request) -> Registry:
    registry: Registry = request.scope["state"]["registry"]
    return registry


async def _refuse_unknown_query(request: Request) -> None:
    """A name that starts with an underscore is allowed, since clients add one to defeat caches."""
    known = [field.alias for field in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known and not name.startswith("_"):
            offered = f"only {', '.join(known)}" if known else "no parameters"
            raise BadInputError(f"the query has {show(name)}, but this route takes {offered}")


KNOWN_QUERY = Depends(_refuse_unknown_query)
