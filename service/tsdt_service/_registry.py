"""The models by name. Each has one writer at a time; readers never wait for it."""

import asyncio
from collections.abc import Sequence
from weakref import WeakValueDictionary

from tsdt_service._errors import ConflictError, NotFoundError
from tsdt_service._messages import Event, Parameters, Receipt
from tsdt_service._model import Model, View


class Registry:
    def __init__(self) -> None:
        self._models: dict[str, Model] = {}
        self._writers: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def view(self, name: str) -> View:
        if name not in self._models:
            raise NotFoundError(f"there is no model named {name!r}")
        return self._models[name].view

    def views(self) -> list[View]:
        return [self._models[name].view for name in sorted(self._models)]

    async def create(self, name: str, parameters: Parameters) -> bool:
        """Return whether the model is new. Asking again for the same model is no error."""
        async with self._writer(name):
            if name not in self._models:
                self._models[name] = await asyncio.to_thread(Model, name, parameters)
                return True
            if self._models[name].parameters != parameters:
                raise ConflictError(f"{name!r} exists with other parameters; delete it first")
            return False

    async def learn(self, name: str, events: Sequence[Event]) -> Receipt:
        async with self._writer(name):
            model = self._models.get(name) or await asyncio.to_thread(Model, name, Parameters())
            receipt = await asyncio.to_thread(model.learn, events)
            self._models[name] = model
            return receipt

    async def delete(self, name: str) -> None:
        async with self._writer(name):
            self.view(name)
            del self._models[name]

    def _writer(self, name: str) -> asyncio.Lock:
        return self._writers.setdefault(name, asyncio.Lock())
