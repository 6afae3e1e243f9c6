"""A model's name, and whatever stands behind it: nothing, a file, or a model in memory too."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TypeVar, cast

from tsdt_service._disk.durable import DurableModel, Outcome, read_description
from tsdt_service._disk.faults import reading, writing
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._errors import (
    BadInputError,
    ConflictError,
    DamagedError,
    NotFoundError,
    StorageError,
    not_found,
)
from tsdt_service._messages import Damaged, Description
from tsdt_service._model.entries import Entry
from tsdt_service._model.model import HostedModel
from tsdt_service._model.upload import uploaded_model
from tsdt_service._model.view import View
from tsdt_service._parameters import Parameters, default_parameters

_log = logging.getLogger("tsdt")
_Result = TypeVar("_Result")


class ModelHandle:
    """Its methods block, and run one at a time. Any thread may read its attributes."""

    def __init__(self, name: str, folder: Folder) -> None:
        self.name = name
        self.view: View | None = None  # None while the model is not in memory
        self.n_bytes = 0
        self._folder = folder
        self._model: DurableModel | None = None
        self._listing: Description | Damaged | None = None  # while there is no view

    @property
    def listing(self) -> Description | Damaged | None:
        """None if there is no such model, or it has not been surveyed."""
        view = self.view
        return view.description if view else self._listing

    @property
    def exists(self) -> bool:
        return bool(self.view or self._listing or self._folder.file_of(self.name).exists())

    @property
    def is_snapshot_due(self) -> bool:
        model = self._model
        return model is not None and model.is_snapshot_due

    def commit(self, entries: Sequence[Entry]) -> list[Outcome]:
        """The first write that is not refused creates the model."""
        with self._using(default_parameters()) as model:
            return model.commit(entries)

    def snapshot(self) -> None:
        if self._model:
            self._model.snapshot()

    def load(self) -> View:
        with self._using() as model:
            return model.view

    def read(self, query: Callable[[ModelFile], _Result]) -> _Result:
        with self._using() as model, reading(self.name):
            return query(cast(ModelFile, model.file))

    def call(self, method: Callable[[DurableModel], _Result]) -> _Result:
        with self._using() as model:
            try:
                return method(model)
            except (BadInputError, ConflictError, NotFoundError) as error:
                refusal = error  # It has changed nothing, so the model may stay in memory.
        raise refusal

    def create(self, parameters: Parameters) -> tuple[View, bool]:
        """The model, and whether it is new. Asking again for the same model is no error."""
        with self._using(parameters) as model:
            if is_new := model.file is None:
                model.create()
        if not parameters.asks_for(model.view.description["parameters"]):
            raise ConflictError(f"{self.name!r} exists with other parameters; delete it first")
        return model.view, is_new

    def upload(self, file: IO[bytes]) -> View:
        if self.exists:
            raise ConflictError(f"{self.name!r} exists; use another name, or delete it first")
        self._model = DurableModel(self._folder, uploaded_model(self.name, file))
        with self._using() as model:
            model.create()
        return model.view

    def survey(self) -> None:
        """Fill in `listing`. The model is loaded only if its log must be replayed."""
        if self.listing is not None or not self._folder.file_of(self.name).exists():
            return
        try:
            self._listing = read_description(self._folder, self.name) or self.load().description
        except (DamagedError, StorageError) as error:
            self._listing = Damaged(name=self.name, damaged=str(error))

    def unload(self) -> None:
        try:
            self.snapshot()
        finally:
            self._close()
            self._listing, self.view = self.listing, None

    def delete(self) -> None:
        if not self._folder.file_of(self.name).exists():
            raise not_found(self.name)
        self._close()
        with writing(self.name):
            self._folder.delete(self.name)
        self.view = self._listing = None
        _log.info("model deleted", extra={"model": self.name})

    @contextmanager
    def _using(self, if_new: Parameters | None = None) -> Iterator[DurableModel]:
        """Load the model, or make one with these parameters; afterwards, publish it.

        An error may leave the model ahead of its file, so it is dropped, to be loaded again.
        Readers keep the last view meanwhile.
        """
        try:
            self._model = model = self._model or self._open(if_new)
            yield model
        except BaseException as error:
            self._close()
            if isinstance(error, DamagedError):
                self._listing, self.view = Damaged(name=self.name, damaged=str(error)), None
            raise
        if model.file is None:  # its first writes were all refused
            self._close()
        else:
            self.view, self.n_bytes = model.view, model.n_bytes

    def _open(self, if_new: Parameters | None) -> DurableModel:
        if self._folder.file_of(self.name).exists():
            return DurableModel.open(self._folder, self.name)
        if if_new is None:
            raise not_found(self.name)
        return DurableModel(self._folder, HostedModel.new(self.name, if_new))

    def _close(self) -> None:
        if self._model:
            self._model.close()
        self._model, self.n_bytes = None, 0
