"""The tree as an ONNX model. Its operators are the plain ones that every runtime has."""

import json
from collections.abc import Collection
from itertools import chain, count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tsdt_stream._data.scalars import Name, Scalar, show
from tsdt_stream._tree.exports.cases import Comparison, Membership, Test, cases
from tsdt_stream._tree.flat import FlatTree

_ML = "ai.onnx.ml"
_OPERATOR_SETS = [helper.make_opsetid("", 17), helper.make_opsetid(_ML, 4)]
_OUTPUTS = "prediction", "proba"
_LARGEST_EXACT = 2**53  # of the integers in a double


def to_onnx(tree: FlatTree) -> onnx.ModelProto:
    if tree.is_empty:
        raise ValueError("the tree has learnt no row, so it has no ONNX model")
    tree.require_answers()
    structure, graph = tree.structure, _Graph(tree.structure.features)
    tests = {node: cases(split) for node, split in structure.splits.items()}
    every_test = list(chain.from_iterable(own.values() for own, _ in tests.values()))
    for feature, categories in structure.features.items():
        graph.add_input(feature, categories, every_test)
    # By node, from the leaves up: the place in `structure.leaves` at which each row would end.
    ends = {leaf: graph.constant([place]) for place, leaf in enumerate(structure.leaves)}
    for node, (own, otherwise) in reversed(tests.items()):
        ends[node] = ends[otherwise]
        for child, test in own.items():
            ends[node] = graph.apply("Where", graph.passes(test), ends[child], ends[node])
    if structure.splits and not every_test:  # Such splits send all rows one way.
        ends[0] = graph.apply("Expand", ends[0], graph.apply("Shape", graph.inputs[0].name))
    graph.add_output("prediction", _answers(tree), ends[0])
    if tree.classes:
        graph.add_output("proba", tree.probabilities[structure.leaves], ends[0])
    return graph.model({"classes": tree.classes} if tree.classes else {}, structure.zones)


def _answers(tree: FlatTree) -> Any:
    if tree.estimates:
        return tree.estimates.predictions[tree.structure.leaves]
    is_text = [isinstance(label, str) for label in tree.classes]
    classes = np.array(tree.classes, object if all(is_text) else None)
    if not all(is_text) and (classes.dtype.kind in "UO" or tuple(classes.tolist()) != tree.classes):
        raise ValueError(f"no one type of ONNX holds the classes {show(tree.classes)}")
    return classes[tree.codes[tree.structure.leaves]]


class _Graph:
    def __init__(self, features: Collection[Name]) -> None:
        self.inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = _input_names(features)
        taken = set(self._names.values())
        self._new_names = (name for name in map("_{}".format, count()) if name not in taken)
        # By categorical feature: each row's code, and what the codes from 1 stand for.
        self._codes: dict[Name, tuple[str, list[Scalar | None]]] = {}
        self._missing: dict[str, str] = {}  # by input of strings

    def constant(self, values: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(values), next(self._new_names)))
        return self._constants[-1].name

    def apply(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or next(self._new_names)
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def add_input(self, feature: Name, categories: list[Scalar] | None, tests: list[Test]) -> None:
        name, keys = self._names[feature], None
        if categories is not None:
            own = (
                t.categories for t in tests if isinstance(t, Membership) and t.feature == feature
            )
            known = list(dict.fromkeys(chain(categories, *own)))
            keys = _keys(feature, known)
            self._missing |= {name: keys[-1]} if keys.dtype == object else {}
            codes = self.apply(
                "LabelEncoder",
                name,
                domain=_ML,
                keys_tensor=numpy_helper.from_array(keys),
                values_tensor=numpy_helper.from_array(np.arange(1, len(keys) + 1)),
                default_tensor=numpy_helper.from_array(np.array([0])),
            )
            self._codes[feature] = codes, [*known, None]
        kind = TensorProto.STRING if name in self._missing else TensorProto.DOUBLE
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))

    def passes(self, test: Test) -> str:
        if isinstance(test, Comparison):
            operator = "Greater" if test.operator == ">" else "LessOrEqual"
            return self.apply(operator, self._names[test.feature], self.constant(test.threshold))
        codes, meanings = self._codes[test.feature]
        passing = {*test.categories, *[None] * test.takes_missing}
        return self.apply(
            "Gather", self.constant([False, *(m in passing for m in meanings)]), codes
        )

    def add_output(self, name: str, by_leaf: Any, places: str) -> None:
        self.apply("Gather", self.constant(by_leaf), places, name=name)
        shape = ["rows" if self.inputs else 1, *by_leaf.shape[1:]]
        kind = helper.np_dtype_to_tensor_dtype(by_leaf.dtype)
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def model(self, facts: dict[str, Any], zones: dict[Name, str | None]) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, "tree", self.inputs, self._outputs, self._constants)
        model = helper.make_model_gen_version(
            graph, opset_imports=_OPERATOR_SETS, producer_name="tsdt-stream"
        )
        facts |= {
            "features": {name: feature for feature, name in self._names.items()},
            "missing": self._missing,
            "times": [{"feature": name, "zone": zone} for name, zone in zones.items()],
        }
        helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
        return model


def _input_names(features: Collection[Name]) -> dict[Name, str]:
    """ONNX has one space of names for inputs and outputs, and no empty name."""
    names, taken = {}, {"", *_OUTPUTS}
    plain = {feature for feature in features if isinstance(feature, str)} - taken
    for feature in features:
        name = str(feature)
        while feature not in plain and (name in taken or name in plain):
            name += "_"
        taken.add(name)
        names[feature] = name
    return names


def _keys(feature: Name, categories: list[Scalar]) -> Any:
    """The categories as the input has them, and last a missing value."""
    if categories and all(not isinstance(c, str) and abs(c) < _LARGEST_EXACT for c in categories):
        return np.array([*categories, np.nan], np.float64)
    texts = [each if isinstance(each, str) else json.dumps(each) for each in categories]
    if len(spelt := set(texts)) < len(texts):
        raise ValueError(f"feature {show(feature)} has a category both as a number and as text")
    missing = next(text for length in count() if (text := "?" * length) not in spelt)
    return np.array([*texts, missing], object)
