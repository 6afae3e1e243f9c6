"""Posts a topic's records. Each partition is a source, so the service learns each record once."""

import heapq
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tsdt_cli.commands.delivery import CONFLICT, Totals
from tsdt_cli.commands.kafka.reading import RecordReader
from tsdt_cli.commands.kafka.settings import consumer_settings, read_address
from tsdt_cli.commands.kafka.topic import Record, Topic, explaining_kafka
from tsdt_cli.commands.sending import Sending
from tsdt_cli.commands.terminal import output, warn
from tsdt_cli.files.examples import LabelledRows, Roles
from tsdt_cli.files.kinds import CellKind, feature_kinds, kind_of_values
from tsdt_cli.files.layout import Layout
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream.client import Model, ServiceError
from tsdt_stream.client._connection import is_passing

_Result = TypeVar("_Result")
_NONE_LEARNT = "no record could be learnt, so none has been passed over"


def send_topic(
    model: Model, layout: Layout, roles: Roles, how: Sending, file: Path | None, *, is_endless: bool
) -> None:
    """Send records up to the topic's present end or, if `is_endless`, until Ctrl-C."""
    if layout.others or layout.encoding or how.n_skipped or how.shuffle_seed is not None:
        raise ValueError("a topic goes with no other file, --encoding, --after or --shuffle")
    brokers, name = read_address(layout.path)
    settings, sender = consumer_settings(brokers, model.name, file), _Sender(model, how, is_endless)
    task = how.task or sender.patiently(model._parameters).get("task")
    with (
        explaining_kafka(),
        closing(Topic(name, settings, sender.reached)) as topic,
        tempfile.TemporaryDirectory(prefix="tsdt-") as folder,
    ):
        reader = RecordReader(
            replace(layout, path=Path(folder, "records.jsonl")),
            roles._replace(is_regression=task == REGRESSION),
            checks_names=(is_new := topic.is_new),
        )
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for batch in topic.batches(is_endless=is_endless):
                _Batch(sender, topic, batch).send(reader, roles)
        except KeyboardInterrupt:
            warn("stopped; the next run goes on from here")
        finally:
            signal.signal(signal.SIGTERM, earlier)
            output.print(f"{sender.totals} {sender.n_bad:,} records were bad.")
    if sender.n_bad and not sender.has_begun:
        if is_new:
            raise ValueError(_NONE_LEARNT)
        warn(_NONE_LEARNT)


class _Sender:
    def __init__(self, model: Model, how: Sending, is_endless: bool) -> None:
        self.model, self.how, self._is_endless = model, how, is_endless
        self.totals, self.n_bad = Totals(is_correcting=how.is_correcting), 0
        # A wrong flag makes every record bad, so none is passed over until one has been learnt.
        self.has_begun = False

    def patiently(self, request: Callable[[], _Result]) -> _Result:
        has_warned = False
        while True:
            try:
                return request()
            except ServiceError as error:
                if not (self._is_endless and is_passing(error)):
                    raise
                if not has_warned:
                    warn(f"{error.detail}; still trying")
                has_warned = True
                time.sleep(1)

    def reached(self) -> dict[str, int]:
        listed = self.patiently(self.model._sources)
        return {source: ranges[-1]["stop"] for source, ranges in listed.items()}

    def prepare(self, reader: RecordReader) -> None:
        """A new model is told of every category, since the first records may lack some."""
        names = reader.categorical if self.model._parameters() else reader.declared
        self.model._expect(names, self.how.task)

    def kinds(self, label: str) -> dict[str, CellKind]:
        """The model's, so that neither a restart nor a small batch changes how a key is read."""
        if not self.patiently(self.model._parameters):
            return {}
        found = self.patiently(self.model._kinds)
        kinds: Any = feature_kinds(found["features"])
        return dict(kinds | ({label: kind_of_values(found["classes"])} if found["classes"] else {}))


class _Batch:
    def __init__(self, sender: _Sender, topic: Topic, partitions: list[list[Record]]) -> None:
        self._sender, self._topic, self._records = sender, topic, list(chain(*partitions))
        self._stops = {own[0].partition(): own[-1].offset() + 1 for own in partitions}
        self._partitions = np.repeat(list(self._stops), list(map(len, partitions)))

    def send(self, reader: RecordReader, roles: Roles) -> None:
        sender, topic = self._sender, self._topic
        reader.keep_to(topic.note)
        lines = reader.lines_of([record.value() for record in self._records], self._refuse)
        batches = reader.read(lines, sender.kinds(roles.label), self._refuse)
        topic.note = reader.habits
        if batches and (sender.how.task or reader.declared):
            sender.patiently(partial(sender.prepare, reader))
        if not roles.id:  # The offsets tell the records apart.
            batches = [rows._replace(ids=None) for rows in batches]
        parts = (self._parts(batches, partition) for partition in list(self._stops))
        for rows in heapq.merge(*parts, key=lambda rows: self._records[rows.places[0]].timestamp()):
            self._send_part(rows)
        for partition, stop in list(self._stops.items()) if sender.has_begun else ():
            if self._stops and topic.learnt[partition] < stop:  # Its last records were bad.
                span = {"source": topic.source(partition), "start": topic.learnt[partition]}
                self._post(partition, stop, partial(sender.model._reach, span | {"stop": stop}))

    def _parts(self, batches: list[LabelledRows], partition: int) -> Iterator[LabelledRows]:
        size = self._sender.how.batch_size
        for rows in batches:
            own = np.flatnonzero(self._partitions[rows.places] == partition)
            yield from (rows.take(own[at : at + size]) for at in range(0, len(own), size))

    def _send_part(self, rows: LabelledRows) -> None:
        """After a refusal, requests start small again, since more bad records may follow."""
        records = [self._records[place] for place in rows.places.tolist()]
        partition, left, size = records[0].partition(), np.arange(len(records)), len(records)
        while len(left) and partition in self._stops:
            taken = left[:size]
            stops = [records[at].offset() + 1 for at in taken.tolist()]
            try:
                learn = partial(self._learn, rows.take(taken), partition, stops)
                self._post(partition, stops[-1], learn)
            except ServiceError as error:
                if error.position is None:
                    raise
                self._refuse(rows.places[taken[error.position]], error.detail)
                if error.n_done:
                    self._topic.commit(partition, stops[error.n_done - 1])
                left = np.delete(left, error.position)[error.n_done :]
                size = max(error.position - error.n_done, 1)
            else:
                left, size = left[size:], 2 * size

    def _learn(self, rows: LabelledRows, partition: int, stops: list[int]) -> None:
        sender, ends = self._sender, [self._topic.learnt[partition], *stops]
        query = {"source": self._topic.source(partition), "correct": sender.how.is_correcting}

        def span_of(low: int, high: int) -> dict[str, Any]:
            return query | {"start": ends[low], "stop": ends[high]}

        ids = None if rows.ids is None else rows.ids.to_pylist()
        receipt = sender.model._learn(rows.X, rows.y, rows.w, ids, span_of)
        sender.totals.add(receipt)
        sender.has_begun = True
        for warning in receipt.get("warnings", ()):
            warn(warning)

    def _post(self, partition: int, stop: int, request: Callable[[], None]) -> None:
        try:
            self._sender.patiently(request)
        except ServiceError as error:
            is_out_of_turn = error.status == CONFLICT and error.detail.startswith("the source")
            if not is_out_of_turn:
                raise
            self._stops.clear()
            self._topic.rewind()
        else:
            self._topic.commit(partition, stop)

    def _refuse(self, place: int, cause: str) -> None:
        record = self._records[place]
        self._sender.n_bad += 1
        cause = cause.replace("?correct=true", "--correct")
        warn(f"partition {record.partition()}, offset {record.offset()}: {cause}")
