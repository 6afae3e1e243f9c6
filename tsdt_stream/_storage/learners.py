"""All that a learner of either kind needs in order to go on exactly where it stopped.

Kernels check no bounds, so whatever they use as an index is checked on the way in.
"""

import dataclasses
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from tsdt_stream._classic.learner import ClassicLearner
from tsdt_stream._classic.settings import ClassicSettings
from tsdt_stream._contract import StreamLearner
from tsdt_stream._errors import ModelFileError
from tsdt_stream._learner import Learner
from tsdt_stream._settings import Settings
from tsdt_stream._storage import classic, default, fitted
from tsdt_stream._storage.archive import Archive, Contents, open_archive, write_archive
from tsdt_stream._storage.schema import describe_schema, restore_schema
from tsdt_stream._storage.shapes import as_tuples


class _Kind(NamedTuple):
    learner: Callable[[Any], StreamLearner]
    settings: Callable[..., Any]
    describe: Callable[[Any], Contents]
    restore: Callable[[Any, Archive], None]


_KINDS = {
    "tsdt": _Kind(Learner, Settings, default.describe, default.restore),
    "classic": _Kind(ClassicLearner, ClassicSettings, classic.describe, classic.restore),
}


def write_learner(learner: StreamLearner, file: IO[bytes]) -> None:
    [name] = (name for name, kind in _KINDS.items() if type(learner) is kind.learner)
    own_header, arrays = _KINDS[name].describe(learner)
    header = {
        "learner": name,
        "settings": dataclasses.asdict(learner.settings),
        **describe_schema(learner.encoder),
    }
    write_archive(file, header | own_header, arrays)


def read_learner(file: IO[bytes]) -> StreamLearner:
    with open_archive(file) as archive:
        header = archive.header
        if header["learner"] == fitted.KIND:
            raise ModelFileError("the model is a FittedTree, which learns no more")
        if header["learner"] not in _KINDS:
            raise ModelFileError(f"this release has no {header['learner']!r} learner; upgrade it")
        kind = _KINDS[header["learner"]]
        settings = {name: as_tuples(value) for name, value in header["settings"].items()}
        learner = kind.learner(kind.settings(**settings))
        restore_schema(learner.encoder, header)
        kind.restore(learner, archive)
    return learner
