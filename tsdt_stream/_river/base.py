"""What the River estimators have in common: each is a thin adapter over an engine."""

import numbers
import os
from pathlib import Path
from typing import IO, Any, ClassVar, Self

from river import base

from tsdt_stream._core.errors import ModelFileError
from tsdt_stream._core.parameters import Parameters, document, values_of
from tsdt_stream._data.scalars import Row
from tsdt_stream._engine import Engine
from tsdt_stream._tree.tree import Tree
from tsdt_stream._tree.views import TreeViews

_PICKLED_ENGINE = "_intake"  # This key is part of the stored format.


class TreeModel(base.Estimator, TreeViews, Parameters):
    """A subclass also inherits a learner's parameters, and with them its constructor."""

    _learner_name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        document(cls, cls)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._engine = Engine(self._learner_name, **values_of(self))

    def __setattr__(self, name: str, value: Any) -> None:
        if (
            name in self.__dataclass_fields__
            and "_engine" in vars(self)
            and value != vars(self)[name]
        ):
            raise AttributeError(
                f"{name} is read once, when the model is made; model.clone({{{name!r}: ...}}) "
                "gives a new model with another"
            )
        super().__setattr__(name, value)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """With `include_attributes`, the clone keeps the rows, and obeys the new parameters."""
        clone = super().clone(new_params, include_attributes)
        own, given = values_of(self), values_of(clone)
        changes = {name: value for name, value in given.items() if value != own[name]}
        if include_attributes and changes:
            engine = self._engine
            clone._engine = (
                engine.retuned(changes) if engine.n_seen else Engine(engine.learner, **given)
            )
        return clone

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn a row. A bad one raises `InvalidRowError` and changes nothing."""
        if self._engine.learn_one(x, y, w):
            self._engine.announce_warnings(1)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn a pandas, polars or pyarrow frame in order: all of it or, if a row is bad, none."""
        self._engine.learn_frame(X, y, w)
        self._engine.announce_warnings(len(X))

    @property
    def tree(self) -> Tree:
        """A snapshot of the served tree, which holds no rows and does not change with the model."""
        return self._engine.tree

    def alternatives(self, n: int = 5) -> list[Tree]:
        """Up to `n` trees that are about as good, and differ in their first feature or features.

        The served tree is first. The others' JSON has their `difference` from it.
        """
        return [each.tree for each in self._engine.alternatives(n)]

    @property
    def n_nodes(self) -> int:
        return self._engine.size["n_nodes"]

    @property
    def n_leaves(self) -> int:
        return self._engine.size["n_leaves"]

    @property
    def height(self) -> int:
        """The nodes on the longest path, as River counts: a lone leaf has height 1."""
        return self._engine.size["height"]

    @property
    def summary(self) -> dict[str, Any]:
        """The model's size and history, the limits that it has met, and its warnings."""
        return self._engine.summary

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to a file, which is replaced only once the write is complete."""
        self._engine.save(Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str] | IO[bytes]) -> Self:
        """Open a saved model, to go on exactly where it stopped. No code in the file is run."""
        if isinstance(path, str | os.PathLike):
            with Path(path).open("rb") as file:
                return cls.load(file)
        engine = Engine.load(path)
        if engine.learner != cls._learner_name:
            raise ModelFileError(f"the model is not a {cls.__name__}; load it with its own class")
        return cls._around(engine)

    @classmethod
    def _around(cls, engine: Engine) -> Self:
        model = cls(**engine.parameters)
        model._engine = engine
        return model

    def __getstate__(self) -> dict[str, Any]:
        """The engine goes as bytes, so that a pickle names no private class."""
        state = dict(vars(self))
        state[_PICKLED_ENGINE] = state.pop("_engine").__getstate__()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes, engine = dict(state), Engine.__new__(Engine)
        engine.__setstate__(attributes.pop(_PICKLED_ENGINE))
        # An old pickle lacks the newer parameters, to which the engine has given their values.
        vars(self).update(engine.parameters | attributes, _engine=engine)

    def _repr_html_(self) -> str:
        """In a notebook: the tree or, until there is one, River's view of the parameters."""
        return self.export("svg") if self._engine.n_seen else str(super()._repr_html_())

    def _viewed(self) -> Tree:
        return self.tree


class TreeClassifier(TreeModel, base.MiniBatchClassifier):
    def predict_one(self, x: Row, **_: Any) -> Any:
        """The class of the row's leaf, or None before the first row."""
        return self._engine.predict_one(x)

    def predict_proba_one(self, x: Row, **_: Any) -> dict[Any, float]:
        """Each class's probability in the row's leaf, or {} before the first row."""
        return self._engine.predict_proba_one(x)

    def predict_many(self, X: Any) -> Any:
        """A series of classes, of the same kind as the frame `X`."""
        return self.tree._predictions(X, self._engine.doubt_frame)

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of probabilities with a column for each class, of the same kind as `X`."""
        return self.tree._probabilities(X, self._engine.doubt_frame)

    @property
    def _multiclass(self) -> bool:
        return True


class Refining(TreeModel):
    """The methods that only the default learner offers."""

    def refine(self, seconds: float = 5.0) -> None:
        """Search on with no new rows. Stop early once the tree is proven optimal."""
        if not isinstance(seconds, numbers.Real) or not float(seconds) >= 0:
            raise ValueError(f"seconds must be a number, 0 or more, not {seconds!r}")
        self._engine.refine(seconds)
