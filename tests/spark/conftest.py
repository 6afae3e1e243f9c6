from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.cluster import local_cluster
from tsdt_stream.spark import learn


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("spark")) as spark:
        yield spark


@pytest.fixture
def new_york(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield
    spark.conf.unset("spark.sql.session.timeZone")


class Job:
    """A query on a folder of Parquet files, which keeps each key's latest report."""

    def __init__(self, spark, folder):
        self.checkpoint, self.latest, self.query = folder / "checkpoint", {}, None
        self._spark, self._folder, self._numbers = spark, folder, count()
        (folder / "in").mkdir()

    def add(self, rows):
        table = rows if isinstance(rows, pa.Table) else pa.Table.from_struct_array(pa.array(rows))
        pq.write_table(table, self._folder / "draft", row_group_size=500)
        (self._folder / "draft").rename(self._folder / "in" / f"{next(self._numbers)}.parquet")

    def start(self, schema, **options):
        options = {"key": "tenant", "label": "y", "order": "at"} | options
        events = self._spark.readStream.schema(schema).parquet(str(self._folder / "in"))
        self.write(learn(events, **options))

    def write(self, reports):
        writer = reports.writeStream.outputMode("update").foreachBatch(self._keep)
        self.query = writer.start(checkpointLocation=str(self.checkpoint))

    def feed(self, rows):
        self.add(rows)
        self.query.processAllAvailable()

    def _keep(self, batch, _):
        self.latest |= {row[0]: row for row in batch.collect()}


@pytest.fixture
def job(spark, tmp_path):
    job = Job(spark, tmp_path)
    yield job
    if job.query:
        job.query.stop()
