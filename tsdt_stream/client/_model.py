"""A model on a server."""

import os
import re
import secrets
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count, islice
from numbers import Integral
from pathlib import Path
from reprlib import repr as show
from typing import Any, Literal, TypeAlias
from urllib.parse import quote

import pyarrow as pa

from tsdt_stream._core.files import replacing
from tsdt_stream._tree.exports.formats import require_text
from tsdt_stream._tree.tree import Tree
from tsdt_stream.client._arrow import MEDIA_TYPE, encode_table, table_of
from tsdt_stream.client._connection import Connection, ServiceError, not_tsdt
from tsdt_stream.client._rows import Item, as_list, encode, items_of, numbered_categories, times_in

Json = dict[str, Any]
Id = str | int
Which = int | Literal["live"] | None
Items: TypeAlias = list[Item] | pa.Table
QueryFor = Callable[[int, int], Json]  # gives a request's query, from its rows' range in the call

_MAX_BODY_BYTES, _TOO_LARGE = 16 * 2**20, 413
_OF_A_RELEASE = re.compile(r"-r[0-9]+-")  # in an ETag
_AS_ARROW = {"media_type": MEDIA_TYPE}


class Model:
    """A model, from `Client.model`. Answers are the routes' JSON, which docs/http.md describes."""

    def __init__(self, connection: Connection, name: str, batch_size: int) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
            raise ValueError(f"a model's name takes letters, digits, _, . and -, not {show(name)}")
        self.name, self._path, self._connection = name, f"/v1/models/{name}", connection
        self._batch_size, self._most_bytes = batch_size, _MAX_BODY_BYTES
        self._times: set[str] = set()  # those that the model is known to take as text
        # The ETags of the learner's trees that were read: by version, and under None the latest.
        self._read: dict[int | None, str] = {}

    def create(self, **parameters: Any) -> Json:
        """Create the model. One that exists with the same parameters is no error."""
        return self._call("PUT", "", encode(_with_documents(parameters)))

    def update(self, **parameters: Any) -> Json:
        """Change these parameters, and keep the rows."""
        self._read.pop(None, None)
        return self._call("PATCH", "", encode(_with_documents(parameters)))

    def describe(self) -> Json:
        return self._call("GET", "")

    def delete(self) -> None:
        self._times.clear()
        self._read.clear()
        self._connection.request("DELETE", self._path, may_repeat=False)

    def learn_one(
        self,
        x: Mapping[Any, Any],
        y: Any,
        *,
        w: float = 1.0,
        id: Id | None = None,
        correct: bool = False,
    ) -> Json:
        return self.learn_many([x], [y], w=w, ids=[id], correct=correct)

    def learn_many(
        self, X: Any, y: Any, *, w: Any = None, ids: Any = None, correct: bool = False
    ) -> Json:
        """`X` is a pandas, polars or pyarrow frame, or a list of dicts."""
        return self._learn(X, y, w, ids, _correcting(correct))

    def send(self, events: Iterable[Mapping[str, Any]], *, correct: bool = False) -> Json:
        """Post events as the route takes them. Missing ids are made, so that a retry is safe."""
        return self._write("/events", self._batches(_with_ids(events)), _correcting(correct))

    def predict_one(self, x: Mapping[Any, Any], *, id: Id | None = None) -> Json:
        """With an id, the decision is recorded, and waits for its label."""
        return self.predict_many([x], ids=[id])[0]

    def predict_many(self, X: Any, *, ids: Any = None) -> list[Json]:
        items = items_of(X, id=ids)
        if any(item.get("id") is not None for item in items):  # These rows will be learnt.
            self._with_times_named(items)
        parts = self._post("/predict", self._batches(items), _correcting(False))
        return [one for part in parts for one in part]

    def label_one(self, id: Id, y: Any, *, w: float = 1.0, correct: bool = False) -> Json:
        self._read.pop(None, None)
        body = encode({"id": id, "y": y, "w": w})
        return self._call("POST", "/labels", body, query=_correcting(correct)(0, 1))

    def label_many(self, ids: Any, y: Any, *, w: Any = None, correct: bool = False) -> Json:
        batches = self._batches(items_of(None, id=ids, y=y, w=w))
        return self._write("/labels", batches, _correcting(correct))

    def erase(self, ids: Any = None, *, events: tuple[int, int] | None = None) -> Json:
        """Erase some ids for good; or undo the events from a first number to a last."""
        self._read.pop(None, None)
        listed = [ids] if isinstance(ids, str | Integral) else ids if ids is None else as_list(ids)
        return self._call("POST", "/erase", encode({"ids": listed, "events": events}))

    def decision(self, id: Id, *, offset: int = 0) -> Json:
        # A bare dot would be taken for a step in the path.
        route = f"/predictions/{quote(str(id), safe='').replace('.', '%2E')}"
        kind = "integer" if isinstance(id, Integral) else "string"
        return self._call("GET", route, query={"type": kind, "offset": offset})

    def tree(self, *, release: Which = None, version: int | None = None) -> Tree:
        """By default, the tree that is served."""
        tree = Tree.from_dict(self.export("json", release=release, version=version))
        if release in (None, "live") and version is None and None in self._read:
            self._read = {None: self._read[None], tree.version: self._read[None]}
        return tree

    def export(
        self,
        format: str = "text",
        *,
        release: Which = None,
        version: int | None = None,
        dialect: str | None = None,
        proba_of: Any = None,
    ) -> str:
        require_text(format)
        query = {"format": format, "release": release, "version": version}
        query |= {"dialect": dialect, "proba_of": proba_of}
        response = self._connection.respond("GET", f"{self._path}/tree", query=query)
        self._read.pop(version, None)
        if (etag := response.headers.get("etag")) and not _OF_A_RELEASE.search(etag):
            self._read[version] = etag
        return response.content.decode()

    def diff(self, old: int | str = "served", new: int | str = "live") -> Json:
        """Each tree is a release's number, "served", "live", or "v7" for version 7."""
        return self._call("GET", "/diff", query={"from": old, "to": new})

    def metrics(self) -> Json:
        return self._call("GET", "/metrics")

    def history(self) -> list[Json]:
        return list(self._connection.json("GET", f"{self._path}/history"))

    def alternatives(self, n: int = 5) -> list[Tree]:
        """The learner's latest tree, and others that differ and are about as good."""
        found = self._connection.json("GET", f"{self._path}/alternatives", query={"n": n})
        return [Tree.from_dict(each["tree"]) for each in found]

    def release(
        self,
        *,
        version: int | None = None,
        note: str | None = None,
        tree: Tree | Json | None = None,
    ) -> int:
        """Freeze a tree, as this object last read it, and return the release's number.

        It is the latest tree, unless a version is given; or a `tree`, whose tests are refitted.
        """
        own = {} if tree is None else {"tree": tree}
        body = encode(_with_documents({"version": version, "note": note, **own}))
        etag = None if own else self._read.get(version)
        frozen = self._call("POST", "/releases", body, may_repeat=False, if_match=etag)
        self._read.pop(None, None)
        for warning in frozen.get("warnings", ()):
            warnings.warn(warning, stacklevel=2)
        return int(frozen["release"])

    def releases(self) -> list[Json]:
        return list(self._connection.json("GET", f"{self._path}/releases"))

    def serve(self, release: int | None) -> None:
        """None serves the learner's latest tree again."""
        self._call("PUT", "/serving", encode({"release": release}))

    def serving(self) -> int | None:
        number: int | None = self._call("GET", "/serving")["release"]
        return number

    def push(self, path: str | os.PathLike[str], *, replace: bool = False) -> Json:
        """Create the model from a saved file or, with `replace`, replace its learner."""
        self._times.clear()
        self._read.clear()
        options = {"media_type": "application/octet-stream", "may_repeat": False}
        query = {"replace": replace or None}
        return self._call("PUT", "/file", Path(path).read_bytes(), query=query, **options)

    def pull(self, path: str | os.PathLike[str]) -> None:
        """Save the learner as it is now."""
        content = self._connection.request("GET", f"{self._path}/file")
        if not content.startswith(b"PK"):  # A saved model is a zip file.
            raise not_tsdt()
        with replacing(Path(path)) as file:
            file.write(content)

    def _call(self, method: str, route: str, body: bytes | None = None, **options: Any) -> Json:
        answer = self._connection.json(method, self._path + route, body, **options)
        if not (
            isinstance(answer, dict) and answer.keys() & {"n_seen", "release", "changes", "rows"}
        ):
            raise not_tsdt()
        return answer

    def _parameters(self) -> Json:
        """The model's parameters, or {} if there is no such model."""
        try:
            return dict(self.describe()["parameters"])
        except ServiceError as error:
            if error.status != 404:
                raise
            return {}

    def _sources(self) -> Json:
        return (
            dict(self._connection.json("GET", f"{self._path}/sources"))
            if self._parameters()
            else {}
        )

    def _kinds(self) -> Json:
        return dict(self._connection.json("GET", f"{self._path}/_kinds"))

    def _reach(self, span: Json) -> None:
        """Extend a source by a range that has no new rows."""
        self._call("POST", "/events", b"[]", query=span)

    def _first_use(self, **parameters: Any) -> Json:
        """Create the model as an event would, so not if it was deleted with other parameters."""
        created = self._call(
            "PUT", "", encode(_with_documents(parameters)), query={"first_use": True}
        )
        return dict(created["parameters"])

    def _learn(self, X: Any, y: Any, w: Any, ids: Any, query_for: QueryFor) -> Json:
        if names := numbered_categories(X):
            self._expect(names)
        y, w, ids = (list(given) if isinstance(given, Iterator) else given for given in (y, w, ids))
        if (table := table_of(X, {"y": y, "w": w, "id": ids})) is None:
            events = _with_ids(self._with_times_named(items_of(X, y=y, w=w, id=ids)))
            return self._write("/events", self._batches(events), query_for)
        if ids is None:
            table = table.append_column("id", [list(islice(_new_ids(), len(table)))])
        starts = range(0, len(table), self._batch_size)
        batches = (table.slice(at, self._batch_size) for at in starts)
        return self._write("/events", batches, query_for)

    def _expect(self, categorical: Collection[str], task: str | None = None) -> None:
        """Create the model with these nominal attributes and this task, unless it has them."""
        wanted = {"task": task, "nominal_attributes": sorted(categorical)}
        given = {name: value for name, value in wanted.items() if value}
        parameters = self._parameters() or self._first_use(**given)
        if task not in (None, parameters.get("task", task)):
            raise ValueError(f"the model exists, and its task is {parameters['task']}")
        if lacking := set(categorical).difference(parameters.get("nominal_attributes") or ()):
            raise ValueError(
                f"the model exists, without {show(min(lacking))} as a category "
                "(nominal_attributes); send it as numbers, or as text"
            )

    def _with_times_named(self, items: list[Item]) -> list[Item]:
        """Put the items' times in `time_attributes`, or their text would be categories."""
        if not (names := times_in(items)) <= self._times:
            parameters = self._parameters() or self._first_use(time_attributes=sorted(names))
            known = parameters.get("time_attributes") or []
            if lacking := sorted(names.difference(known)):
                self.update(time_attributes=[*known, *lacking])
            self._times |= names
        return items

    def _batches(self, items: Iterable[Item]) -> Iterator[Items]:
        left = iter(items)
        return iter(lambda: list(islice(left, self._batch_size)), [])

    def _write(self, route: str, batches: Iterable[Items], query_for: QueryFor) -> Json:
        """The receipts of all the batches, as one."""
        self._read.pop(None, None)
        total: Json = {"accepted": 0, "duplicates": 0}
        for receipt in self._post(route, batches, query_for):
            for key, value in receipt.items():
                total[key] = total[key] + value if key in total and key != "n_seen" else value
        return total

    def _post(self, route: str, batches: Iterable[Items], query_for: QueryFor) -> Iterator[Any]:
        n_done = 0
        try:
            for batch in batches:
                for n_items, answer in self._post_batch(route, batch, n_done, query_for):
                    n_done += n_items
                    yield answer
        except ServiceError as error:
            error.n_done = n_done
            error.position = None if error.position is None else n_done + error.position
            raise

    def _post_batch(
        self, route: str, items: Items, first: int, query_for: QueryFor
    ) -> Iterator[tuple[int, Any]]:
        """Each answer, with the number of its items. A batch too large for one body is halved."""
        is_json, half = isinstance(items, list), len(items) // 2
        body, options = (encode(items), {}) if is_json else (encode_table(items), _AS_ARROW)
        if len(body) <= self._most_bytes or not half:
            try:
                path, query = self._path + route, query_for(first, first + len(items))
                answer = self._connection.json("POST", path, body, query=query, **options)
            except ServiceError as error:
                if error.status != _TOO_LARGE or error.position is not None or not half:
                    raise
                self._most_bytes = len(body) * 3 // 4  # as when a proxy has a lower limit
            else:
                is_receipt = isinstance(answer, dict) and "n_seen" in answer
                if not (len(answer) == len(items) if route == "/predict" else is_receipt):
                    raise not_tsdt()
                yield len(items), answer
                return
        yield from self._post_batch(route, items[:half], first, query_for)
        yield from self._post_batch(route, items[half:], first + half, query_for)


def _correcting(is_on: bool) -> QueryFor:
    return lambda _start, _stop: {"correct": is_on or None}


def _with_ids(events: Iterable[Mapping[str, Any]]) -> Iterator[Item]:
    for new_id, event in zip(_new_ids(), events, strict=False):
        yield {**event, "id": new_id} if event.get("id") is None else dict(event)


def _new_ids() -> Iterator[str]:
    prefix = secrets.token_hex(8)
    return (f"{prefix}-{number}" for number in count())


def _with_documents(fields: Json) -> Json:
    return {name: v.to_dict() if isinstance(v, Tree) else v for name, v in fields.items()}
