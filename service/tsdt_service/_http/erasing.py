"""The route that takes rows back."""

from functools import partial
from typing import Annotated, Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from tsdt_service._api.limits import MAX_BATCH, MAX_ID
from tsdt_service._api.messages import Erased
from tsdt_service._disk.changes import erase_events, erase_ids
from tsdt_service._http.bodies import describe_object, read_object
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])

_Number = Annotated[int, Field(ge=0, lt=2**63)]
_Id = Annotated[str, Field(max_length=MAX_ID)] | int


class Erasing(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    ids: list[_Id] | None = Field(None, min_length=1, max_length=MAX_BATCH)
    events: tuple[_Number, _Number] | None = Field(None, description="The first and the last.")

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if (self.ids is None) == (self.events is None):
            raise ValueError("give either ids or events")
        return self


_ERASING = TypeAdapter(Erasing)


@router.post(
    "/erase",
    response_model=Erased,
    openapi_extra=describe_object(_ERASING.json_schema(), is_required=True),
)
async def erase(request: Request, name: Name) -> Response:
    """Erase rows by id, with their decisions; or by event number, so that they can come again."""
    wanted = await read_object(request, _ERASING)
    if wanted.events:
        change = partial(erase_events, first=wanted.events[0], last=wanted.events[1])
    else:
        change = partial(erase_ids, ids=wanted.ids or ())
    return json_response(await registry_of(request).change(name, change))
