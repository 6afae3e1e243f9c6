"""A churn tree for each tenant, from a folder of JSON Lines files: `python spark_files.py FOLDER`.

Each run adds a file of made-up events, and goes on from the checkpoint that the last run left.
"""

import json
import os
import random
import sys
import time
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from tsdt_stream.spark import learn, load_model, prediction

SCHEMA = "tenant string, at long, plan string, visits int, leaves boolean"
FEWEST_VISITS = {"north": 3, "south": 8}  # that keep a customer on the free plan


def add_events(inbox: Path) -> None:
    inbox.mkdir(parents=True, exist_ok=True)
    now = time.time_ns()
    with (inbox / f"{now}.jsonl").open("w") as file:
        for at in range(now, now + 4000):
            tenant, plan = random.choice([*FEWEST_VISITS]), random.choice(["free", "pro"])
            visits = random.randrange(15)
            leaves = (plan == "free" and visits < FEWEST_VISITS[tenant]) != (random.random() < 0.05)
            event = {"tenant": tenant, "at": at, "plan": plan, "visits": visits, "leaves": leaves}
            print(json.dumps(event), file=file)


def show(reports: DataFrame, _batch: int) -> None:
    reports.drop("tree").show()


def main(folder: Path) -> None:
    inbox, checkpoint = folder / "events", str(folder / "checkpoint")
    add_events(inbox)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()

    events = spark.readStream.schema(SCHEMA).json(str(inbox))
    reports = learn(events, key="tenant", label="leaves", order="at", window_size=4096)
    writer = reports.writeStream.outputMode("update").foreachBatch(show).trigger(availableNow=True)
    writer.start(checkpointLocation=checkpoint).awaitTermination()

    model = load_model(spark, checkpoint, "north")
    model.save(folder / "north.tsdt")
    print(model.export())
    past = spark.read.schema(SCHEMA).json(str(inbox)).where("tenant = 'north'")
    past.select("plan", "visits", "leaves", prediction(model.to_dict())).show(5)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/spark-example").absolute())
