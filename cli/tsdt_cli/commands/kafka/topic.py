"""A consumer of one topic. The service says where each partition goes on, and commits follow it."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import confluent_kafka as kafka
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from tsdt_cli.commands.terminal import warn
from tsdt_service._api.limits import MAX_ID

_PATIENCE, _PAUSE = 10.0, 0.2  # seconds: for a broker's answer, and for a batch to fill
# A batch is read as one file, which costs about as much for a few records as for thousands.
_MOST_RECORDS, _MOST_BYTES = 250_000, 2**25
_OURS = "tsdt:"  # on a commit, to tell it from an offset that a person has set
_EARLIEST = ("earliest", "smallest", "beginning")


Record = Any  # a `kafka.Message` with no error


class Topic:
    def __init__(
        self, name: str, settings: Mapping[str, str], reached: Callable[[], Mapping[str, int]]
    ) -> None:
        """`reached` gives, by source, the offset up to which the service has it."""
        self.name, self._reached, self._warn_once = name, reached, cache(warn)
        self._begins_early = settings["auto.offset.reset"] in _EARLIEST
        self._fault: str | None = None  # the latest
        self._is_cooperative = settings.get("group.protocol") == "consumer" or (
            "cooperative" in settings.get("partition.assignment.strategy", "")
        )
        self.learnt: dict[int, int] = {}  # as `reached`, by partition
        self._starts: dict[int, int] = {}  # where the reading of each partition began
        self.note = ""  # the sender's own, which goes with each commit, and comes back with a start
        self._held = defaultdict[int, list[Record]](list)
        self._ends: dict[int, int] | None = None  # of the partitions that are not yet read so far
        self._consumer = kafka.Consumer({**settings, "error_cb": self._note_fault})
        self._stem = f"kafka/{self._find_cluster()}/{name}"
        if len(self._stem) > MAX_ID - 8:
            self._stem = f"kafka/{hashlib.sha256(self._stem.encode()).hexdigest()}"
        self._consumer.subscribe([name], self._on_assign, self._on_revoke)

    def source(self, partition: int) -> str:
        return f"{self._stem}/{partition}"

    @property
    def is_new(self) -> bool:
        """Whether the service has had nothing from it."""
        return not any(source.startswith(f"{self._stem}/") for source in self._reached())

    def batches(self, *, is_endless: bool) -> Iterator[list[list[Record]]]:
        """Each batch has some partitions' next records."""
        heard = time.monotonic()
        while is_endless or self._ends != {}:
            self._fill()
            if self._held or not self._fault:
                heard, self._fault = time.monotonic(), None
            elif is_endless:
                self._warn_once(f"{self._fault}; still trying")
            elif time.monotonic() > heard + 6 * _PATIENCE:
                raise ValueError(f"Kafka has stopped answering: {self._fault}")
            if self._held:
                batch, self._held = list(self._held.values()), defaultdict(list)
                yield batch

    def commit(self, partition: int, offset: int) -> None:
        """A commit that fails does no harm, since the service has the offset too."""
        self.learnt[partition] = offset
        place = TopicPartition(self.name, partition, offset, _OURS + self.note)
        with suppress(KafkaException):
            self._consumer.commit(offsets=[place])

    def rewind(self) -> None:
        """Go on from where the service is, as when it was restored or another consumer has sent."""
        reached, self._ends = self._reached(), self._ends or {}
        for place in self._consumer.assignment():
            learnt = reached.get(self.source(place.partition), 0)
            if learnt < self.learnt[place.partition]:
                warn(f"the model has gone back, so partition {place.partition} is read again")
            if not learnt and not self.learnt[place.partition]:
                place.offset = self._starts[place.partition]
            else:
                place.offset = self._starts[place.partition] = learnt or kafka.OFFSET_BEGINNING
            self.learnt[place.partition] = learnt
            self._consumer.seek(place)
            if (end := self._extent(place.partition)[1]) > max(place.offset, 0):
                self._ends[place.partition] = end

    def close(self) -> None:
        self._consumer.close()  # It waits for the commits.

    def _find_cluster(self) -> str:
        try:
            cluster = self._consumer.list_topics(self.name, _PATIENCE)
        except KafkaException as error:
            self._consumer.poll(0)
            raise ValueError(f"cannot reach Kafka: {self._fault or error.args[0].str()}") from None
        if fault := cluster.topics[self.name].error:
            raise ValueError(f"cannot read the topic {self.name!r}: {fault.str()}")
        return str(cluster.cluster_id)

    def _fill(self) -> None:
        deadline, n_bytes = time.monotonic() + _PAUSE, 0
        for _ in range(_MOST_RECORDS):
            message: Any = self._consumer.poll(0)
            if message is None:
                message = self._consumer.poll(max(deadline - time.monotonic(), 0))
            if message is None:
                return
            partition, ends = message.partition(), self._ends or {}
            if error := message.error():
                self._take_error(error, partition)
                continue
            self._held[partition].append(message)
            if partition in ends and message.offset() + 1 >= ends[partition]:
                del ends[partition]
            if (n_bytes := n_bytes + len(message)) > _MOST_BYTES:
                return

    def _take_error(self, error: KafkaError, partition: int) -> None:
        if error.code() == KafkaError._PARTITION_EOF:
            (self._ends or {}).pop(partition, None)
        elif error.fatal() or "AUTHORIZATION" in error.name():
            raise KafkaException(error)
        else:
            self._note_fault(error)

    def _note_fault(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:  # It follows errors that say why.
            self._fault = error.str().partition(" (after ")[0]

    def _on_assign(self, consumer: kafka.Consumer, partitions: list[TopicPartition]) -> None:
        reached, self._ends = self._reached(), self._ends or {}
        places = consumer.committed(partitions, _PATIENCE) if partitions else []
        for place in places:
            learnt = self.learnt[place.partition] = reached.get(self.source(place.partition), 0)
            first, end = self._extent(place.partition)
            is_ours = (place.metadata or "").startswith(_OURS)
            start = max(learnt, 0 if is_ours else place.offset)
            if is_ours and learnt:
                self.note = str(place.metadata).removeprefix(_OURS)
            is_set = learnt or (place.offset >= 0 and not is_ours)
            if 0 < start < first:
                warn(f"partition {place.partition} has lost offsets {start} to {first - 1} unread")
            place.offset = max(start, first) if is_set or self._begins_early else end
            if not (is_set or self._begins_early):  # A later run must not take a later end.
                consumer.commit(offsets=[TopicPartition(self.name, place.partition, end)])
            self._starts[place.partition] = place.offset
            if place.offset > end:
                raise ValueError(
                    f"the model has partition {place.partition} up to offset {start}, but it now "
                    f"ends at {end}; a topic that is made anew needs another name"
                )
            self._ends[place.partition] = end
        (consumer.incremental_assign if self._is_cooperative else consumer.assign)(places)

    def _on_revoke(self, _: kafka.Consumer, partitions: list[TopicPartition]) -> None:
        for place in partitions:
            self._held.pop(place.partition, None)
            (self._ends or {}).pop(place.partition, None)
        self._ends = self._ends or None  # The next assignment says what is left.

    def _extent(self, partition: int) -> tuple[int, int]:
        return self._consumer.get_watermark_offsets(TopicPartition(self.name, partition), _PATIENCE)


@contextmanager
def explaining_kafka() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise ValueError(f"Kafka: {error.args[0].str()}") from None
