"""The one list of streaming learners, and a learner of any kind as a saved model.

Kernels check no bounds, so each learner's `restore` checks whatever they use as an index.
"""

from collections.abc import Callable
from typing import IO, Any, NamedTuple

from tsdt_stream._classic import state as classic_state
from tsdt_stream._classic.learner import ClassicLearner
from tsdt_stream._classic.parameters import ClassicParameters
from tsdt_stream._core.errors import ModelFileError
from tsdt_stream._core.parameters import Parameters, declared, values_of
from tsdt_stream._data.schema import Features
from tsdt_stream._online import state as online_state
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.parameters import ClassifierParameters, RegressorParameters
from tsdt_stream._storage import fitted
from tsdt_stream._storage.archive import open_archive, write_archive
from tsdt_stream._storage.container import Archive, Contents
from tsdt_stream._storage.schema import describe_schema, restore_schema
from tsdt_stream._stream.contract import StreamLearner
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION
from tsdt_stream._tree.structure import as_tuples
from tsdt_stream._tree.tree import Tree


class Kind(NamedTuple):
    parameters: type[Parameters]
    learner: Callable[[Any], StreamLearner]
    describe: Callable[[Any], Contents]
    restore: Callable[[Any, Archive], None]


DEFAULT_LEARNER, REGRESSOR = "tsdt", "regressor"  # The second is the first, for numbers.
_ONLINE = OnlineLearner, online_state.describe, online_state.restore
KINDS = {
    DEFAULT_LEARNER: Kind(ClassifierParameters, *_ONLINE),
    "classic": Kind(
        ClassicParameters, ClassicLearner, classic_state.describe, classic_state.restore
    ),
    REGRESSOR: Kind(RegressorParameters, *_ONLINE),
}


def learner_for(learner: str, task: object) -> str:
    """The name in `KINDS` of a learner as users name it, given its task."""
    if task not in (CLASSIFICATION, REGRESSION):
        raise ValueError(f"task must be {CLASSIFICATION!r} or {REGRESSION!r}, not {task!r}")
    if task == REGRESSION and learner != DEFAULT_LEARNER:
        raise ValueError(f"the {learner} learner does not offer regression")
    return REGRESSOR if task == REGRESSION else learner


def name_of(learner: StreamLearner) -> str:
    return next(name for name, kind in KINDS.items() if type(learner.parameters) is kind.parameters)


def write_learner(learner: StreamLearner, file: IO[bytes]) -> None:
    name = name_of(learner)
    own_header, arrays = KINDS[name].describe(learner)
    header = {
        "learner": name,
        "settings": {name: _to_json(v) for name, v in values_of(learner.parameters).items()},
        **describe_schema(learner.schema),
    }
    write_archive(file, header | own_header, arrays)


def read_learner(file: IO[bytes], parameters: Parameters | None = None) -> StreamLearner:
    """`parameters` take the place of those stored."""
    with open_archive(file) as archive:
        header = archive.header
        if header["learner"] == fitted.KIND:
            raise ModelFileError("the model is a FittedTree, which learns no more")
        if header["learner"] not in KINDS:
            raise ModelFileError(f"this release has no {header['learner']!r} learner; upgrade it")
        kind = KINDS[header["learner"]]
        learner = kind.learner(parameters or _read_parameters(kind.parameters, header["settings"]))
        restore_schema(learner.schema, header)
        kind.restore(learner, archive)
    return learner


def read_tree(file: IO[bytes]) -> tuple[Tree, Features, dict[str, Any]]:
    """The tree in any saved model; the features that it tests; and the model's notes."""
    if fitted.holds_tree(file):
        tree, schema = fitted.read_tree(file)
    else:
        learner = read_learner(file)
        tree, schema = learner.tree(), learner.schema
    known = schema.as_given()
    return tree, {name: known[name] for name in tree._flat.structure.as_given}, schema.notes


def _read_parameters(kind: type[Parameters], stored: dict[str, Any]) -> Parameters:
    if unknown := stored.keys() - {parameter.name for parameter in declared(kind)}:
        raise ModelFileError(f"this release has no parameter {min(unknown)!r}; upgrade it")
    return kind(**{name: _from_json(value) for name, value in stored.items()})


def _to_json(value: Any) -> Any:
    """A dict goes as pairs, since JSON would turn its keys into strings."""
    return {"pairs": list(value.items())} if isinstance(value, dict) else value


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(as_tuples(value["pairs"]))
    return None if value == [] else as_tuples(value)  # An empty list of names is as good as none.
