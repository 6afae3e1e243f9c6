"""librdkafka's built-in broker, which speaks Kafka's protocol on loopback."""

from collections.abc import Iterable

import confluent_kafka as kafka

N_PARTITIONS = 4  # of each topic. A partition keeps only its last 5 MiB, as they were compressed.


class Broker:
    def __init__(self) -> None:
        settings = {"test.mock.num.brokers": 1, "log_level": 0, "compression.type": "zstd"}
        self._producer = kafka.Producer(settings | {"queue.buffering.max.messages": 0})
        [own] = self._producer.list_topics().brokers.values()
        self.address = f"{own.host}:{own.port}"

    def url(self, topic: str) -> str:
        return f"kafka://{self.address}/{topic}"

    def produce(
        self, topic: str, values: Iterable[bytes | None], n_partitions: int = N_PARTITIONS
    ) -> None:
        for at, value in enumerate(values):
            self._producer.produce(topic, value, partition=at % n_partitions)
        self._producer.flush()

    def committed(self, topic: str, group: str) -> list[int]:
        consumer = kafka.Consumer({"bootstrap.servers": self.address, "group.id": group})
        try:
            places = [kafka.TopicPartition(topic, at) for at in range(N_PARTITIONS)]
            return [max(place.offset, 0) for place in consumer.committed(places, 10)]
        finally:
            consumer.close()
