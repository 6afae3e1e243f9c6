"""The one list of what is wrong with a model's data or fit, with what to do about each."""

import re
import warnings
from collections.abc import Collection, Hashable, Iterator
from itertools import islice

from tsdt_stream._core.limits import MAX_CATEGORIES
from tsdt_stream._data.binning import MAX_CUTS
from tsdt_stream._data.evidence import name_essence, value_essence
from tsdt_stream._data.scalars import Name, Scalar, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._stream.contract import Finding, StreamLearner

# Sentences by their subject, which stays the same while the figures in a sentence change.
Warnings = dict[Hashable, str]

_NUMBER = re.compile(r"\s*[-+]?[$€£¥]?\d{1,15}([.,]\d{1,20}){0,2}\s?[%€]?\s*")
_FEW = 10  # whole numbers, which may well be codes
_MOST_OF_A_KIND = 10
_CLOSEST_LOOKS, _FARTHEST_LOOKS, _FEWEST_FOR_FIT = 128, 65_536, 1000  # rows
NOT_YET = "not yet"  # begins the subject of a fault that a young model may outgrow
_LIMITS = {
    "max_features": "new features are ignored until the rarest are forgotten; send fewer",
    "max_categories": f"a feature's rarest categories count as one (at most {MAX_CATEGORIES:,} "
    "are kept); group them, or leave the feature out",
    "max_thresholds": f"a feature is cut no finer (a tree has at most {MAX_CUTS} thresholds on "
    "each); use fewer classes, or send the feature's steps as categories",
    "max_size": "it holds fewer rows, or searches less; raise max_size",
}


class Inspector:
    """Finds a learner's warnings. It looks at a feature again only once that has changed."""

    def __init__(self) -> None:
        self._faults: dict[Name, tuple[int, str | None]] = {}  # with its number of categories
        self._twins: tuple[list[Name], list[tuple[Name, Name]]] = [], []  # among these names
        self._latest: tuple[int, Warnings] | None = None  # with the rows learnt by then

    def warnings(self, learner: StreamLearner) -> Warnings:
        """A host asks after every row, but most rows only wait in the buffer."""
        if self._latest is None or self._latest[0] != learner.n_seen:
            self._latest = learner.n_seen, self._find(learner)
        return self._latest[1]

    def _find(self, learner: StreamLearner) -> Warnings:
        found: Warnings = dict(islice(self._odd_categories(learner.schema), _MOST_OF_A_KIND))
        found |= islice(self._odd_features(learner.schema), _MOST_OF_A_KIND)
        found |= islice(learner.findings(), 2 * _MOST_OF_A_KIND)
        for limit in learner.facts()["limits_met"]:
            found[limit] = f"the model met its limit {limit}, so {_LIMITS[limit]}"
        return found

    def _odd_categories(self, schema: Schema) -> Iterator[Finding]:
        known = self._faults
        self._faults = {
            name: known[name]
            if known.get(name, (None,))[0] == len(categories)
            else (len(categories), _fault_in(categories, is_nominal=schema.is_nominal(name)))
            for name, categories in schema.vocabularies.items()
        }
        for name, (_, fault) in self._faults.items():
            if fault:
                yield ("categories", name), f"feature {show(name)} holds {fault}"

    def _odd_features(self, schema: Schema) -> Iterator[Finding]:
        for name in sorted(schema.takes_text & schema.columns.keys(), key=repr):
            yield (
                ("text", name),
                f"feature {show(name)} holds numbers, and also text, which is learnt as missing; "
                "if its values are categories, list it in nominal_attributes of a new model",
            )
        if self._twins[0] != (names := [*schema.columns]):
            firsts: dict[str, Name] = {}
            pairs = ((firsts.setdefault(name_essence(name), name), name) for name in names)
            self._twins = names, [(first, name) for first, name in pairs if first is not name]
        for first, name in self._twins[1][:1]:
            yield (
                "twins",
                f"feature {show(name)} looks like {show(first)}, but they are learnt as two; if "
                "they mean the same, spell them alike",
            )


class Announcer:
    """Hands each warning to Python's `warnings`, once.

    A young tree outgrows many faults, so in a stream of single rows one must last from one look to
    the next. The looks are ever further apart, so they cost little.
    """

    def __init__(self, n_seen: int) -> None:
        self.next_look = n_seen + _CLOSEST_LOOKS
        self._suspected: Collection[Hashable] = ()
        self._announced: set[Hashable] = set()

    def look(self, found: Warnings, n_seen: int, *, at_once: bool, stacklevel: int) -> None:
        self.next_look = n_seen + min(max(n_seen // 2, _CLOSEST_LOOKS), _FARTHEST_LOOKS)
        suspected, self._suspected = self._suspected, found.keys()
        for subject, sentence in found.items():
            is_lasting = subject in suspected and n_seen >= _FEWEST_FOR_FIT
            may_pass = isinstance(subject, tuple) and subject[0] == NOT_YET
            is_certain = at_once or is_lasting or not may_pass
            if is_certain and subject not in self._announced:
                self._announced.add(subject)
                warnings.warn(sentence, UserWarning, stacklevel=stacklevel + 1)


def _fault_in(categories: Collection[Scalar], *, is_nominal: bool) -> str | None:
    texts = [value for value in categories if isinstance(value, str)]
    if 0 < len(texts) < len(categories):
        for text in texts:
            if not isinstance(twin := value_essence(text), str) and twin in categories:
                return f"both {show(text)} and {show(twin)}, as two categories; send it one way"
    if is_nominal:
        return None
    if _are_numbers(categories):
        return (
            "numbers as strings, which are learnt as categories; to learn them as numbers, send "
            "them as numbers to a new model"
        )
    if texts and sum(type(value) in (int, float) for value in categories) > 1:
        return (
            f"numbers, and also text such as {show(texts[0])}, so all are learnt as categories; "
            "send None for a missing number, or list it in nominal_attributes"
        )
    return None


def _are_numbers(categories: Collection[Scalar]) -> bool:
    found = [_NUMBER.fullmatch(value) for value in categories if isinstance(value, str)]
    numbers = [match for match in found if match]
    is_telling = len(numbers) > _FEW or any(match[1] for match in numbers)
    return is_telling and 2 * len(numbers) > len(categories)
