"""A model's name, and whatever stands behind it: nothing, a file, or a model in memory too."""

import io
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from pydantic_core import to_json

from tsdt_service._api.errors import (
    BadInputError,
    ConflictError,
    DamagedError,
    FaultError,
    NotFoundError,
    StorageError,
    deleted,
    not_found,
)
from tsdt_service._api.messages import Damaged, Description, SourceRange
from tsdt_service._api.parameters import DEFAULT_PARAMETERS, Parameters, read_parameters
from tsdt_service._clock import Clock, Reading
from tsdt_service._disk import changes
from tsdt_service._disk.durable import DurableModel, Outcome, Write, read_description
from tsdt_service._disk.faults import on_disk
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._model.kinds import kinds_of
from tsdt_service._model.model import HostedModel
from tsdt_service._model.upload import uploaded_model
from tsdt_service._model.view import View
from tsdt_stream import Tree
from tsdt_stream._engine import Alternative
from tsdt_stream._tree.judging import Verdict

_log = logging.getLogger("tsdt")
_QUICK_SECONDS = 0.005
_Result = TypeVar("_Result")


class ModelHandle:
    """The methods block, and all but `read` run one at a time. The attributes need no lock."""

    def __init__(self, name: str, folder: Folder, clock: Clock) -> None:
        self.name, self._clock = name, clock
        self.view: View | None = None  # None while the model is not in memory
        self.n_bytes = 0
        self.has_log = False
        self.next_sweep = math.inf  # the time from which something on disk has expired
        self._commit_seconds = 0.0
        self._folder, self._path = folder, folder.file_of(name)
        self._model: DurableModel | None = None
        self._listing: Description | Damaged | None = None  # while there is no view
        # If the disk refused the last write: the bytes of its bodies, and the bytes to be written.
        self._refused: tuple[int, int] | None = None

    @property
    def listing(self) -> Description | Damaged | None:
        """The model's entry in the list, or None if it does not exist or is not yet surveyed."""
        view = self.view
        return view.listing if view else self._listing

    @property
    def exists(self) -> bool:
        return bool(self.view or self._listing or self._path.exists())

    @property
    def is_snapshot_due(self) -> bool:
        model = self._model
        return model is not None and model.is_snapshot_due

    def is_quick(self, writes: Sequence[Write]) -> bool:
        """Whether these writes bring on no search or sweep, and the disk was last found fast."""
        is_well = self._refused is None and self._commit_seconds < _QUICK_SECONDS
        is_clean = is_well and self._clock.read().earliest <= self.next_sweep
        return is_clean and self._model is not None and self._model.is_routine(writes)

    def commit(self, writes: Sequence[Write]) -> list[Outcome]:
        """Commit writes, and delete what has expired. The first that is taken creates the model."""
        started = time.monotonic()
        self._check_first_use(DEFAULT_PARAMETERS)
        with self._writing(sum(write.n_bytes for write in writes), DEFAULT_PARAMETERS) as model:
            outcomes = model.commit(writes, self._clock.read())
        self._commit_seconds = time.monotonic() - started
        return outcomes

    def sweep(self) -> None:
        """After a failure, the next write tries again."""
        self.next_sweep = math.inf
        self._existing_file()
        self.commit([])

    def snapshot(self) -> None:
        if self._model:
            self._model.snapshot()
            self.has_log = self._model.has_log

    def load(self) -> View:
        with self._using() as model:
            return model.view

    def read(self, query: Callable[[ModelFile], _Result]) -> _Result:
        with on_disk(self.name), closing(ModelFile(self._existing_file())) as file:
            return query(file)

    def sources(self) -> dict[str, list[SourceRange]]:
        with self._using() as model:
            return model.model.sources.listed()

    def kinds(self) -> dict[str, Any]:
        with self._using() as model:
            return kinds_of(model.model.engine)

    def alternatives(self, n_trees: int) -> list[Alternative]:
        with self._using() as model:
            return model.model.engine.alternatives(n_trees)

    def verdict(self, old: Tree, new: Tree) -> Verdict | None:
        with self._using() as model:
            return model.model.engine.verdict(old, new)

    def own_tree(self, tests: Any) -> Tree:
        return self.change(lambda model, _: changes.refitted(model, tests))

    def saved(self) -> bytes:
        with self._using() as model:
            model.model.engine.dump(file := io.BytesIO())
        return file.getvalue()

    def change(self, method: Callable[[DurableModel, Reading], _Result]) -> _Result:
        with self._writing(0) as model:
            try:
                return method(model, self._clock.read())
            except (BadInputError, ConflictError, NotFoundError) as error:
                refusal = error  # A refusal changes nothing, so the model may stay in memory.
        raise refusal

    def create(self, parameters: Parameters, *, is_first_use: bool) -> tuple[View, bool]:
        """The model, and whether it is new. Asking again for the same model is no error."""
        if is_first_use:
            self._check_first_use(parameters)
        with self._using(parameters) as model:
            if is_new := model.file is None:
                model.create()
        if not parameters.asks_for(model.view.description["parameters"]):
            raise ConflictError(f"{self.name!r} exists with other parameters; delete it first")
        return model.view, is_new

    def upload(self, file: IO[bytes], *, may_replace: bool) -> tuple[Description, bool]:
        """The model's description, and whether the model is new."""
        if self.exists and not may_replace:
            raise ConflictError(f"{self.name!r} exists; use another name, or add ?replace=true")
        uploaded = uploaded_model(self.name, file)
        if self.exists:
            warnings = self.change(partial(changes.replace, uploaded=uploaded))
            description = self.load().description
            return description | {"warnings": [*description["warnings"], *warnings]}, False
        self._model = DurableModel(self._folder, uploaded)
        with self._using() as model:
            model.create()
        return model.view.description, True

    def survey(self) -> None:
        """Fill in `listing`, as far as that takes no replay."""
        if self.listing is None and self._path.exists():
            try:
                self._listing, self.next_sweep = self.read(partial(read_description, self.name))
            except FaultError as error:
                self._note_failure(error)
            except (DamagedError, StorageError) as error:
                self._listing = Damaged(name=self.name, damaged=str(error))
            self.has_log = self._listing is None or "recovering" in self._listing

    def recover(self) -> None:
        """Replay the log, if no request has done so yet. `listing` tells of any failure."""
        if self.has_log and not self.view:
            with suppress(DamagedError, FaultError, StorageError, NotFoundError):
                self.load()
            if self.is_snapshot_due:
                self.snapshot()

    def verify(self) -> None:
        """Test the checksums of a file that has not been loaded. `listing` tells of any failure."""
        if not self.view:
            try:
                self.read(ModelFile.verify)
            except (DamagedError, FaultError) as error:
                self._note_failure(error)

    def unload(self) -> None:
        try:
            if self._model and not self._model.may_leave_its_log:
                self.snapshot()
        finally:
            self._close()
            self._listing, self.view = self.listing, None

    def retire(self) -> None:
        """Unload and leave no log, since a later tsdt-stream might replay a log differently."""
        if self.has_log and not (self.listing or {}).keys() & {"damaged", "failed"}:
            self.load()
            self.snapshot()
        self.unload()

    def delete(self) -> None:
        self._existing_file()
        self.survey()
        own: Any = dict(self.listing or {}).get("parameters")  # A damaged model's are unknown.
        kept = b"" if own is None else None if DEFAULT_PARAMETERS.asks_for(own) else to_json(own)
        self._close()
        with on_disk(self.name):
            self._folder.delete(self.name, kept)
        self.next_sweep = math.inf
        self.view = self._listing = self._refused = None
        self.has_log = False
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
            self.next_sweep = model.next_sweep
        except BaseException as error:
            self._note_failure(error)
            self._close()
            raise
        if model.file is None:  # The model's first writes were all refused.
            self._close()
        else:
            self.view, self.n_bytes = model.view, model.n_bytes
            self.has_log = model.has_log

    def _note_failure(self, error: BaseException) -> None:
        listing = self.listing
        if isinstance(error, DamagedError):
            self._listing, self.view = Damaged(name=self.name, damaged=str(error)), None
        elif isinstance(error, FaultError):
            known = {key: value for key, value in (listing or {}).items() if key != "recovering"}
            self._listing = cast(Description, known | {"name": self.name, "failed": str(error)})
            self.view = None

    @contextmanager
    def _writing(self, n_bytes: int, if_new: Parameters | None = None) -> Iterator[DurableModel]:
        """As `_using`, but probe a disk that has just failed, since a failed write costs a load."""
        if self._refused and self._path.exists():
            n_refused, n_needed = self._refused
            self.read(lambda file: file.require_room(n_needed if n_bytes == n_refused else n_bytes))
        if self._model and self._model.is_read_only:
            self._close()
        self._refused, model = None, None
        try:
            with self._using(if_new) as model:
                model.require_writable()
                yield model
        except StorageError:
            self._refused = n_bytes, max(n_bytes, model.n_writing if model else 0)
            raise

    def _check_first_use(self, parameters: Parameters) -> None:
        """A deleted model may come back by first use only with the parameters that it had."""
        if not self.exists and (had := self._folder.parameters_of_deleted(self.name)) is not None:
            with suppress(BadInputError):
                if parameters.asks_for(read_parameters(had)):
                    return
            raise deleted(self.name)

    def _existing_file(self) -> Path:
        if not self._path.exists():
            raise not_found(self.name)
        return self._path

    def _open(self, if_new: Parameters | None) -> DurableModel:
        if self._path.exists():
            return DurableModel.open(self._folder, self.name)
        if if_new is None:
            raise not_found(self.name)
        return DurableModel(self._folder, HostedModel.new(self.name, if_new))

    def _close(self) -> None:
        if self._model:
            self._model.close()
        self._model, self.n_bytes = None, 0
